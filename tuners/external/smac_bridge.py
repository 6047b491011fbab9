"""Runs SMAC3 through its ask-and-tell interface, and has tunery make its runs. smac_tuner.py is the other side.

It is a separate process because SMAC iterates over sets of configs, whose order is reproducible only with a fixed
PYTHONHASHSEED. It reads settings.json and space.json from the working directory.
"""

import json
import math
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from ConfigSpace import CategoricalHyperparameter, Configuration, ConfigurationSpace, OrdinalHyperparameter
from sklearn.decomposition import PCA
from sklearn.preprocessing import minmax_scale
from smac import AlgorithmConfigurationFacade, Scenario
from smac.main.exceptions import ConfigurationSpaceExhaustedException
from smac.runhistory import StatusType, TrialValue

#: Far more than any budget: the engine ends the search.
_MAX_TRIALS = 10**9
#: The cost of a failure until a run has succeeded.
_INITIAL_PENALTY = 2.0**31
#: The facade's default.
_PCA_COMPONENT_COUNT = 4


def _encode_config(config: Any, names: list[str]) -> list[float]:
    """Return one number per parameter: a choice as its index, and NaN for an inactive parameter."""
    space, vector = config.config_space, config.get_array()
    numbers = []
    for name in names:
        number = float(vector[space.index_of[name]])
        is_choice = isinstance(space[name], CategoricalHyperparameter | OrdinalHyperparameter)
        numbers.append(number if math.isnan(number) or is_choice else float(config[name]))
    return numbers


def _reduce_features(features: dict[str, list[float]]) -> dict[str, list[float]]:
    """Apply SMAC's PCA in advance: SMAC 2.4 trains on the components, but predicts on the raw features."""
    table = np.array(list(features.values()))
    if table.shape[1] < _PCA_COMPONENT_COUNT:
        return features
    pca = PCA(min(_PCA_COMPONENT_COUNT, len(table)), svd_solver="full")
    return dict(zip(features, pca.fit_transform(minmax_scale(table)).tolist(), strict=True))


def _create_facade(settings: dict[str, Any], space: Any, initial: list[Any]) -> Any:
    scenario = Scenario(
        space,
        name="tunery",
        deterministic=settings["deterministic"],
        n_trials=_MAX_TRIALS,
        instances=list(settings["features"]),
        instance_features=_reduce_features(settings["features"]),
        adaptive_capping=settings["capping"],
        seed=settings["seed"],
    )
    return AlgorithmConfigurationFacade(
        scenario,
        model=AlgorithmConfigurationFacade.get_model(scenario, pca_components=None),
        initial_design=AlgorithmConfigurationFacade.get_initial_design(scenario, additional_configs=initial),
        overwrite=True,
        logging_level=False,
    )


class ResultReporter:
    """Reports results to SMAC, and keeps the cost of every failure above that of every success."""

    def __init__(self, smac: Any) -> None:
        self._smac = smac
        self._penalty = _INITIAL_PENALTY
        self._failed_trials: list[Any] = []
        self._finished_trials: dict[int, list[Any]] = defaultdict(list)

    def report_result(self, trial: Any, result: dict[str, Any]) -> None:
        history = self._smac.runhistory
        config_id = history.get_config_id(trial.config)
        # All runs of a rejected config become failures, so that it cannot stay the incumbent.
        stale_trials = self._finished_trials.pop(config_id, []) if result["rejected"] else []
        self._failed_trials += stale_trials
        if math.isfinite(result["penalty"]) and result["penalty"] != self._penalty:
            self._penalty = result["penalty"]
            stale_trials = self._failed_trials
        for stale_trial in stale_trials:
            history.add(
                stale_trial.config,
                self._penalty,
                status=StatusType.CRASHED,
                instance=stale_trial.instance,
                seed=stale_trial.seed,
                force_update=True,
            )
        if math.isfinite(result["cost"]):
            status = StatusType.TIMEOUT if result["censored"] else StatusType.SUCCESS
            value = TrialValue(result["cost"], status=status)
            self._finished_trials[config_id].append(trial)
        else:
            value = TrialValue(self._penalty, status=StatusType.CRASHED)
            self._failed_trials.append(trial)
        self._smac.tell(trial, value, save=False)


def _send_message(**message: Any) -> None:
    print(f"\n@tunery {json.dumps(message)}", flush=True)


def main() -> None:
    settings = json.loads(Path("settings.json").read_text(encoding="utf-8"))
    space = ConfigurationSpace.from_json("space.json")
    user_configs = [
        Configuration(space, values=values, origin="Initial Design") for values in settings["initial"]
    ]
    initial = [space.get_default_configuration(), *user_configs]
    smac = _create_facade(settings, space, user_configs)
    reporter, history = ResultReporter(smac), smac.runhistory
    while True:
        try:
            trial = smac.ask()
        except StopIteration, ConfigurationSpaceExhaustedException:
            _send_message(kind="exhausted")
            return
        _send_message(
            kind="run",
            config=history.get_config_id(trial.config),
            initial_index=initial.index(trial.config) if trial.config in initial else None,
            numbers=_encode_config(trial.config, settings["names"]),
            instance=int(trial.instance),
            seed=int(trial.seed),
            bound=float((trial.additional_info or {}).get("cutoff", math.inf)),
        )
        reporter.report_result(trial, json.loads(sys.stdin.readline()))
        _send_message(kind="incumbent", config=history.get_config_id(smac.intensifier.get_incumbent()))


if __name__ == "__main__":
    main()
