"""The irace package for R. It plans the races, and sends each batch of runs to the engine."""

import logging
import math
import os
import shutil
import subprocess
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from tunery.plugins.sdk import (
    CAPPING_RESOLUTION,
    Config,
    Engine,
    Note,
    Request,
    Run,
    Space,
    Status,
    SubprocessChannel,
    Trial,
    TunerError,
    compute_irace_default_size,
    compute_irace_min_budget,
    option,
    prefix_errors_with,
    start_subprocess,
)
from tunery.tuners.external.requirements import require_version
lazy from tunery.tuners.external.common import (
    FailurePenalty,
    draw_seed,
    resolve_capping,
    spend_remaining_budget,
)
lazy from tunery.tuners.external.encoding import decode_config
lazy from tunery.tuners.external.irace_space import format_config_rows, format_parameter_table
lazy from tunery.tuners.external.reliability import ReliabilityCheck

logger = logging.getLogger("tunery")

_MIN_VERSION = "4.4"
_INSTALL_COMMAND = (
    "conda install -c conda-forge r-irace (or, with R installed: Rscript -e 'install.packages(\"irace\")')"
)
_TEST_NAMES = {
    "friedman": "F-test",
    "t": "t-test",
    "t-holm": "t-test-holm",
    "t-bonferroni": "t-test-bonferroni",
}
_MAX_R_INTEGER = 2**31 - 1
_DEFAULT_MU = 5
#: Under a time budget without capping, irace's clock counts ticks, and the whole budget has this many.
_BUDGET_TICKS = 10**9
#: The cost of a failure in a rank-based test.
_RANK_PENALTY = 1e100


@dataclass(frozen=True)
class Irace:
    """The irace package for R (needs Rscript with irace)."""

    test: Literal["friedman", "t", "t-holm", "t-bonferroni"] | None = option(
        None, "The elimination test; by default friedman (the F-test), or t when run time is the objective."
    )
    confidence: float = option(0.95, "The confidence level of each test.", gt=0, lt=1)
    first_test: int = option(5, "The number of trials before the first test.", ge=2)
    new_trials: int = option(1, "The number of new trials before the elites' old ones in each race.", ge=0)
    capping: bool | None = option(None, "Adaptive capping; on by default when run time is the objective.")

    budget_advice = "irace refuses less; iterated-race scales down to any budget."

    def __post_init__(self) -> None:
        _find_irace()

    def minimum_runs(self, space: Space) -> int:
        mu = max(self.first_test, _DEFAULT_MU)
        return compute_irace_min_budget(
            compute_irace_default_size(space), _compute_min_survivors(space), mu, 1, self.new_trials
        )

    def tune(self, engine: Engine) -> None:
        rscript, version = _find_irace()
        engine.attach(irace={"version": version})
        if len(all_configs := engine.space.enumerate(1) or []) == 1:
            spend_remaining_budget(engine, "irace", all_configs, 0)
            return
        with prefix_errors_with("irace"):
            session = IraceSession(self, engine)
            files = {
                "parameters.txt": format_parameter_table(engine.space),
                "initial.txt": format_config_rows(engine.space, engine.initial),
                "settings.txt": "".join(f"{key}: {value}\n" for key, value in session.settings.items()),
            }
        command = [rscript, str(Path(__file__).parent / "irace_bridge.R")]
        # The C locale makes R's sort order of text, and so the result, the same everywhere.
        with start_subprocess("irace", command, files, {"LC_ALL": "C"}) as channel:
            session.serve_requests(channel)


@cache
def _query_irace_version(rscript: str) -> str | None:
    command = [rscript, "-e", "cat('\\n', format(packageVersion('irace')))"]
    process = subprocess.run(
        command, capture_output=True, text=True, stdin=subprocess.DEVNULL, errors="replace"
    )
    words = process.stdout.split()
    return words[-1] if process.returncode == 0 and words else None


def _find_irace() -> tuple[str, str]:
    """Return the path of Rscript, and the version of its irace."""
    rscript = shutil.which("Rscript")
    installed_version = rscript and _query_irace_version(rscript)
    version = require_version("the R package irace", installed_version, _MIN_VERSION, _INSTALL_COMMAND)
    return os.path.abspath(str(rscript)), version


def _compute_min_survivors(space: Space) -> int:
    """Return irace's default, or fewer if the space is so small that irace would refuse to race."""
    default_size = compute_irace_default_size(space)
    all_configs = space.enumerate(default_size)
    return default_size if all_configs is None else max(len(all_configs) - 1, 1)


class Experiment(NamedTuple):
    """A run that irace requests. The bound is in irace's time unit, and infinite without capping."""

    config: Config | None
    trial: Trial
    bound: float


class IraceSession:
    """Translates between the messages of irace_bridge.R and the engine."""

    def __init__(self, options: Irace, engine: Engine) -> None:
        self.engine = engine
        self._penalty = FailurePenalty()
        self._reliability = ReliabilityCheck(engine.space, engine.own_history)
        self._is_capping = resolve_capping(engine, options.capping, default=True)
        self._test = options.test or ("t" if engine.objective.timed else "friedman")
        #: By irace's id. None stands for a proposal that rounding has made forbidden.
        self._configs: dict[str, Config | None] = {
            str(config_id): config for config_id, config in enumerate(engine.initial, start=1)
        }
        self._trials: dict[tuple[str, str], Trial] = {}
        self._remaining_budget = engine.budget_left()
        self._remaining_ticks = float(_BUDGET_TICKS)
        # irace cannot race on one trial, so it sees the only trial of a deterministic target twice.
        self._copy_count = 2 if engine.deterministic and len(engine.instances) == engine.block else 1
        instance_count = len(engine.instances) * self._copy_count
        first_test, mu = options.first_test, max(options.first_test, _DEFAULT_MU)
        if engine.deterministic and instance_count // engine.block < first_test:
            first_test = mu = instance_count // engine.block
        self.settings: dict[str, object] = {
            "seed": draw_seed(engine),
            "instances": instance_count,
            "deterministic": int(engine.deterministic),
            "blockSize": engine.block,
            "testType": _TEST_NAMES[self._test],
            "confidence": options.confidence,
            "firstTest": first_test,
            "mu": mu * engine.block,
            "elitistNewInstances": options.new_trials,
            "minNbSurvival": _compute_min_survivors(engine.space),
            "capping": int(self._is_capping),
            "minMeasurableTime": 1,
        }
        #: With capping, irace's time unit in seconds, and the cutoff in that unit.
        self._unit_seconds = 1.0
        self._cutoff_units = math.inf
        self._add_budget_settings()

    def _add_budget_settings(self) -> None:
        engine = self.engine
        runs, seconds, target_seconds = self._remaining_budget
        if seconds < math.inf:
            target_seconds = min(target_seconds, seconds * engine.workers())
        self._is_time_budget = target_seconds < runs * (engine.cutoff or math.inf)
        if self._is_capping and engine.cutoff is not None:
            # irace takes integers for its cutoff and budget, and rounds bounds up to integers.
            max_seconds = max(engine.cutoff, target_seconds if self._is_time_budget else 0)
            min_unit_seconds = max(CAPPING_RESOLUTION, 2 * max_seconds / _MAX_R_INTEGER)
            self._cutoff_units = math.ceil(engine.cutoff / min_unit_seconds)
            self._unit_seconds = engine.cutoff / self._cutoff_units
            par = engine.objective.par
            self.settings |= {"boundMax": self._cutoff_units, "boundPar": int(par) if par == int(par) else 1}
        if not self._is_time_budget:
            self.settings["maxExperiments"] = int(runs) * self._copy_count
        elif self._is_capping:
            self.settings["maxTime"] = max(int(target_seconds / self._unit_seconds), 1) * self._copy_count
        else:
            self.settings["maxTime"] = _BUDGET_TICKS

    def serve_requests(self, channel: SubprocessChannel) -> None:
        """Handle irace's messages until it finishes or fails."""
        engine = self.engine
        earlier_run_count = engine.runs_spent
        while True:
            kind, _, text = channel.receive().partition(" ")
            words = text.split()
            if kind == "config":
                numbers = [math.nan if word == "NA" else float(word) for word in words[1:]]
                config = decode_config(engine.space, numbers.__getitem__, relative_dependent=False)
                self._configs.setdefault(words[0], config)
            elif kind == "runs":
                results = self.run_experiments([self._parse_experiment(word) for word in words])
                channel.send(" ".join(f"{cost!r} {time!r}" for cost, time in results))
            elif kind == "error":
                cause = text.replace("== irace ==", "").strip()
                if engine.runs_spent == earlier_run_count:
                    raise TunerError(f"irace refuses this scenario: {cause}")
                logger.warning("irace stopped early: %s", cause)
                engine.attach(Note("irace stopped early", cause))
                return
            else:
                self._recommend_elites(words)
                if kind == "done":
                    return

    def _recommend_elites(self, config_ids: list[str]) -> None:
        configs = (self._configs[config_id] for config_id in config_ids)
        if elites := [
            config for config in configs if config is not None and not self.engine.rejected(config)
        ]:
            best, *runners_up = dict.fromkeys([self._reliability.select_config(elites[0]), *elites])
            self.engine.recommend(best, runners_up)

    def _parse_experiment(self, text: str) -> Experiment:
        """Parse "config,instance,seed,bound". irace's k-th pair of instance and seed is the k-th shared trial."""
        config_id, instance, seed, bound = text.split(",")
        if (instance, seed) not in self._trials:
            index = len(self._trials)
            if self._copy_count > 1:
                index %= len(self.engine.instances)
            self._trials[instance, seed] = self.engine.trials(1, index)[0]
        return Experiment(self._configs[config_id], self._trials[instance, seed], float(bound))

    def run_experiments(self, experiments: list[Experiment]) -> list[tuple[float, float]]:
        """Return each experiment's cost and time in irace's units. An infinite cost rejects the config."""
        requests = {
            index: Request(config, trial, bound * self._unit_seconds if bound < self._cutoff_units else None)
            for index, (config, trial, bound) in enumerate(experiments)
            if config is not None
        }
        runs = dict(zip(requests, self.engine.run(requests.values()), strict=True))
        self._penalty.add_costs(run.cost for run in runs.values())
        ticks_per_run = 1.0
        if self._is_time_budget and not self._is_capping:
            ticks_per_run = self._charge_ticks(runs.values()) / len(experiments)
        results = [(math.inf, ticks_per_run)] * len(experiments)
        for index, run in runs.items():
            bound = experiments[index].bound
            time = (
                min(max(run.seconds / self._unit_seconds, 1e-6), bound) if self._is_capping else ticks_per_run
            )
            results[index] = (bound if run.status is Status.CAPPED else self._to_irace_cost(run), time)
        return results

    def _to_irace_cost(self, run: Run) -> float:
        if run.status is Status.REJECTED:
            return math.inf
        if math.isfinite(run.cost):
            return run.cost / self._unit_seconds
        # The size of the penalty affects means, but not ranks.
        if self._test == "friedman":
            return _RANK_PENALTY
        return self._penalty.value if math.isfinite(self._penalty.value) else _MAX_R_INTEGER

    def _charge_ticks(self, runs: Collection[Run]) -> float:
        """Return the ticks that `runs` took, measured on the limit of which they used the largest fraction."""
        before, after = self._remaining_budget, self.engine.budget_left()
        if self._remaining_ticks == _BUDGET_TICKS:
            # The clock also covers the start of R and of the workers, which irace would take for slow runs.
            seconds = sum(run.seconds for run in runs)
            spent: Iterable[float] = (len(runs), seconds / self.engine.workers(), seconds)
        else:
            spent = (old - new for old, new in zip(before, after, strict=True))
        fractions = [
            amount / limit for amount, limit in zip(spent, before, strict=True) if 0 < limit < math.inf
        ]
        ticks = max(self._remaining_ticks * min(max(fractions, default=1), 1), 1e-3)
        self._remaining_budget = after
        self._remaining_ticks -= ticks
        return ticks
