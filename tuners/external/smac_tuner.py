"""SMAC3's facade for algorithm configuration. It requests one run at a time from the engine."""

import json
import math
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tunery.plugins.sdk import (
    CAPPING_RESOLUTION,
    Config,
    Engine,
    IncumbentGuard,
    Note,
    Request,
    Run,
    Space,
    SubprocessChannel,
    Trial,
    build_feature_table,
    format_configspace_space,
    option,
    prefix_errors_with,
    start_subprocess,
)
from tunery.tuners.external.requirements import require_package
lazy from tunery.tuners.external.common import (
    FailurePenalty,
    draw_seed,
    resolve_capping,
    spend_remaining_budget,
)
lazy from tunery.tuners.external.encoding import decode_config, encode_config, is_dependent
lazy from tunery.tuners.external.reliability import ReliabilityCheck
lazy from tunery.tuners.external.smac_space import relax_space

_MIN_VERSION = "2.4"
# One thread, because several would sum the forest's predictions in an order that depends on timing.
_ENVIRONMENT = {"PYTHONHASHSEED": "0", "LOKY_MAX_CPU_COUNT": "1", "PYTHONUTF8": "1"}
#: After this many consecutive requests that need no run, the space counts as exhausted.
_MAX_IDLE_REQUESTS = 500


@dataclass(frozen=True)
class Smac:
    """SMAC3's facade for algorithm configuration (needs smac)."""

    features: bool = option(True, "Pass the instance features to SMAC; otherwise each instance's index.")
    capping: bool | None = option(
        None, "Adaptive capping; on by default when time is both the objective and the budget."
    )

    def __post_init__(self) -> None:
        require_package("smac", _MIN_VERSION)

    def tune(self, engine: Engine) -> None:
        engine.attach(smac={"version": require_package("smac", _MIN_VERSION)})
        with prefix_errors_with("smac"):
            space, omitted = relax_space(engine.space, engine.default)
            initial = _map_initial_configs(engine, space)
            settings = {
                "seed": draw_seed(engine),
                "names": space.names,
                "deterministic": engine.deterministic,
                "features": build_instance_features(engine, self.features),
                "capping": resolve_capping(engine, self.capping, default=engine.time_limited()),
                "initial": [dict(config) for config in initial.values()],
            }
            files = {"settings.json": json.dumps(settings), "space.json": format_configspace_space(space)}
        if omitted:
            text = (
                f"ConfigSpace cannot express {'; '.join(omitted)}. Inactive values are removed from SMAC's "
                "proposals before they run, and a forbidden proposal is reported as a failure, without a run."
            )
            engine.attach(Note("What SMAC was not told", text))
        command = [sys.executable, "-P", str(Path(__file__).parent / "smac_bridge.py")]
        with start_subprocess("smac", command, files, _ENVIRONMENT) as channel:
            session = SmacSession(engine, [engine.default, *initial])
            session.serve_requests(channel)
        finalists = dict.fromkeys([session.incumbent, *engine.best_seen()])
        spend_remaining_budget(
            engine, "SMAC", [config for config in finalists if config is not None], session.trial_count
        )


def _map_initial_configs(engine: Engine, relaxed_space: Space) -> dict[Config, Config]:
    """Map each initial config to its equivalent in `relaxed_space`."""
    relaxed_configs = {}
    for config in engine.initial:
        values = {
            parameter.name: number if is_dependent(parameter) else config[parameter.name]
            for parameter, number in zip(engine.space, encode_config(engine.space, config), strict=True)
            if parameter.name in config
        }
        if (relaxed_config := relaxed_space.adapt([values])[0]) is not None:
            relaxed_configs[config] = relaxed_config
    return relaxed_configs


def build_instance_features(engine: Engine, use_features: bool) -> dict[str, list[float]]:
    """Return features by instance index, in the order of the shared trials: SMAC uses only the first 2,000."""
    names, table = build_feature_table(engine.features if use_features else [{}])
    indices = [trial.instance for trial in engine.trials(len(engine.instances))]
    # If no feature distinguishes the instances, SMAC's manual advises their indices.
    return {str(index): table[index].tolist() if names else [float(index)] for index in indices}


class SmacSession:
    """Translates between the messages of smac_bridge.py and the engine."""

    def __init__(self, engine: Engine, initial: list[Config]) -> None:
        self._engine = engine
        self._initial = initial
        self._penalty = FailurePenalty()
        self._guard = IncumbentGuard(engine)
        #: Only SMAC's runs: `engine.own_history` also has those of the guard.
        self._runs: list[Run] = []
        self._reliability = ReliabilityCheck(engine.space, self._runs)
        #: By SMAC's id. None stands for a forbidden proposal.
        self._configs: dict[int, Config | None] = {}
        #: By instance, and then by SMAC's seed.
        self._round_indices: dict[int, dict[int, int]] = defaultdict(dict)
        #: By round, and then by instance.
        self._trials: dict[int, dict[int, Trial]] = {}
        self.incumbent: Config | None = None

    @property
    def trial_count(self) -> int:
        return sum(map(len, self._round_indices.values()))

    def serve_requests(self, channel: SubprocessChannel) -> None:
        """Handle SMAC's messages. It returns only when SMAC has no new config to propose."""
        engine, idle_count = self._engine, 0
        while idle_count < _MAX_IDLE_REQUESTS:
            message = json.loads(channel.receive())
            if message["kind"] == "exhausted":
                return
            if message["kind"] == "run":
                earlier_run_count = engine.runs_spent
                channel.send(json.dumps(self._run_request(message)))
                idle_count = 0 if engine.runs_spent > earlier_run_count else idle_count + 1
            elif (config := self._configs[message["config"]]) is not None and not engine.rejected(config):
                self.incumbent = self._reliability.select_config(config)
                self._guard.recommend(self.incumbent)

    def _get_trial(self, instance: int, seed: int) -> tuple[int, Trial]:
        """Map SMAC's r-th seed on `instance` to r and to the instance's trial in round r of the shared trials."""
        round_index = self._round_indices[instance].setdefault(seed, len(self._round_indices[instance]))
        if round_index not in self._trials:
            instance_count = len(self._engine.instances)
            trials = self._engine.trials(instance_count, round_index * instance_count)
            self._trials[round_index] = {trial.instance: trial for trial in trials}
        return round_index, self._trials[round_index][instance]

    def _get_config(self, message: dict[str, Any]) -> Config | None:
        config_id = message["config"]
        if config_id not in self._configs:
            if message["initial_index"] is None:
                self._configs[config_id] = decode_config(self._engine.space, message["numbers"].__getitem__)
            else:  # an initial config runs with its exact values, which ConfigSpace has rounded
                self._configs[config_id] = self._initial[message["initial_index"]]
        return self._configs[config_id]

    def _run_request(self, message: dict[str, Any]) -> dict[str, Any]:
        engine, config = self._engine, self._get_config(message)
        cost, is_censored = math.inf, False
        if config is not None and not engine.rejected(config):
            round_index, trial = self._get_trial(message["instance"], message["seed"])
            # SMAC's bound counts each instance once. From an instance's second seed on it is too small, and
            # would stop every challenger.
            is_bounded = round_index == 0 and math.isfinite(message["bound"])
            bound = max(message["bound"], 0) + CAPPING_RESOLUTION if is_bounded else None
            (run,) = engine.run([Request(config, trial, bound)])
            cost, is_censored = run.cost, run.censored
            self._penalty.add_costs([cost])
            self._runs.append(run)
        is_rejected = config is not None and engine.rejected(config)
        return {
            "cost": cost,
            "censored": is_censored,
            "rejected": is_rejected,
            "penalty": self._penalty.value,
        }
