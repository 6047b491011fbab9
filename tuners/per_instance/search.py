"""The phases of `per-instance`: two designed experiments, a cross-validation by direct runs, and a test."""

import math
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress

import numpy as np

from tunery.plugins.sdk import (
    BudgetSpent,
    CandidateGenerator,
    Config,
    Engine,
    Floats,
    InputError,
    Note,
    Request,
    Run,
    RunArrays,
    Table,
    Trial,
    build_feature_table,
    compute_paired_interval,
    count_failures,
    format_config,
    with_penalties,
)
from tunery.tuners.per_instance.learner import InstanceFeatures, PerInstanceLearner
lazy from tunery.tuners.per_instance import PerInstance

_MIN_INSTANCE_COUNT = 4
_MAX_INSTANCE_COUNT = 100
_RUNS_PER_INSTANCE = 20
#: The points of both designs together. Further runs are replicates, since a fit is cubic in the points.
_MAX_POINT_COUNT = 600
_MIN_STEP_SIZE = 0.08


class PerInstanceSearch:
    """One tuning with `per-instance`."""

    def __init__(self, options: PerInstance, engine: Engine) -> None:
        self._options, self._engine, self._history = options, engine, engine.own_history
        names, values = build_feature_table(engine.features)
        if not names or len(values) < _MIN_INSTANCE_COUNT:
            raise InputError(
                f"per-instance needs {_MIN_INSTANCE_COUNT} or more training instances, and features that all of them "
                "have and that differ. Give a table of them with `features=`, or use the tuner auto."
            )
        self._features = InstanceFeatures(names, values)
        #: The rows of all designs so far. For a deterministic target, the second design may repeat some.
        self._design: list[tuple[Config, Trial]] = []

    def run(self) -> None:
        engine = self._engine
        if engine.time_limited():  # the size of the designs depends on measured run times
            configs = [engine.default, *engine.space.sample(3, engine.rng)]
            self._run_design(zip(configs, engine.trials(len(configs)), strict=False))
        total_runs = engine.runs_left()
        count = int(np.clip(total_runs // _RUNS_PER_INSTANCE, _MIN_INSTANCE_COUNT, _MAX_INSTANCE_COUNT))
        instances = [trial.instance for trial in engine.trials(min(count, len(engine.instances)))]
        design_share = (1 - self._options.validation) / 2
        with suppress(BudgetSpent):
            self._run_design(self._plan_design(dict.fromkeys(instances), design_share * total_runs))
            learner = self._create_learner()
            engine.recommend(learner.single_best)
            (single_best,) = engine.space.encode([learner.single_best])
            centers = {
                instance: np.array([optimum, single_best])
                for instance, optimum in zip(learner.instances, learner.instance_optima, strict=True)
            }
            self._run_design(
                self._plan_design(centers, design_share / (1 - design_share) * engine.runs_left())
            )
        if self._get_design_runs():
            self._recommend_result(self._create_learner())

    def _plan_design(self, centers: Mapping[int, Floats | None], budget: float) -> list[tuple[Config, Trial]]:
        """Plan `budget` runs: for each instance, neighbours of its `centers`, or without them a Latin hypercube."""
        engine, runs_per_instance = self._engine, max(int(budget) // len(centers), 2)
        replicate_count = 1
        if not engine.deterministic:
            replicate_count = math.ceil(2 * runs_per_instance * len(centers) / _MAX_POINT_COUNT)
        point_count = min(max(runs_per_instance // replicate_count, 1), _MAX_POINT_COUNT // len(centers))
        generator = CandidateGenerator(engine.space, engine.rng)
        designs = []
        for instance, parents in centers.items():
            if parents is None:
                hypercube = engine.space.sample(point_count, engine.rng, "latin")
                sampled: list[Config | None] = [*engine.initial[: point_count // 4], *hypercube]
            else:
                sampled = engine.space.decode(
                    generator.sample_neighbors(parents, 3 * point_count, _MIN_STEP_SIZE)
                )
            configs = [config for config in dict.fromkeys(sampled) if config is not None][:point_count]
            trials = engine.fresh_trials(instance, replicate_count)
            designs.append([(config, trial) for trial in trials for config in configs])
        # The designs are interleaved, so that a time budget truncates all of them equally.
        indices = range(point_count * replicate_count)
        return [design[index] for index in indices for design in designs if index < len(design)]

    def _run_design(self, rows: Iterable[tuple[Config, Trial]]) -> None:
        start = len(self._design)
        self._design += rows
        self._engine.run(Request(config, trial) for config, trial in self._design[start:])

    def _get_design_runs(self) -> list[Run]:
        """Return the run of each row of the designs, up to the row at which the budget ended."""
        runs = []
        for config, trial in self._design:
            if (run := self._history.get_runs(config).get(trial)) is None:
                break
            runs.append(run)
        return runs

    def _create_learner(self, held_out: Container[int] = ()) -> PerInstanceLearner:
        runs = [run for run in self._get_design_runs() if run.trial.instance not in held_out]
        rows: dict[tuple[Config, int], int] = {}
        config_rows = np.array([rows.setdefault((run.config, run.trial.instance), len(rows)) for run in runs])
        instances, seeds = np.array([run.trial for run in runs]).T
        costs = np.array([run.cost for run in runs])
        arrays = RunArrays(config_rows, instances, seeds, costs, is_capped=np.zeros(len(runs), dtype=bool))
        points = self._engine.space.encode([config for config, _ in rows])
        return PerInstanceLearner(self._engine, self._features, points, arrays)

    def _recommend_result(self, learner: PerInstanceLearner) -> None:
        """Recommend a rule if it is significantly better in cross-validation, and else the single best config."""
        engine = self._engine
        engine.recommend(learner.single_best)
        costs = self._cross_validate(learner.instances)
        if costs.shape[1] < _MIN_INSTANCE_COUNT:
            text = (
                "The budget ended before the cross-validation, so every instance gets the single best config."
            )
            engine.attach(Note("No rule", text), per_instance={"rule": False})
            return
        # Failures count through their penalty, but a rule that fails more often is never accepted.
        rule_means, single_best_means = with_penalties(costs).mean(axis=2)
        gain = compute_paired_interval(single_best_means, rule_means)
        rule_failure_count, single_best_failure_count = count_failures(costs.reshape(2, -1))
        is_rule_better = bool(gain.low > 0 and rule_failure_count <= single_best_failure_count)
        text = (
            f"On {len(rule_means)} training instances that they had not learned from, the networks' configs gained "
            f"{gain.mean:.4g} in mean cost over the single best config "
            f"(95% interval {gain.low:.4g} to {gain.high:.4g}, at the failure rates seen; "
            f"{rule_failure_count} failed runs against {single_best_failure_count}). "
        )
        if is_rule_better:
            engine.recommend(learner.single_best, rule=learner.train_rule(self._options.hidden))
            text += "So the result is a rule."
        else:
            text += "That shows no gain, so every instance gets the single best."
        optima = engine.space.decode(learner.instance_optima)
        rows = [
            (engine.instances[instance], format_config(config))
            for instance, config in zip(learner.instances, optima, strict=True)
            if config is not None
        ]
        engine.attach(
            Note("Cross-validation", text),
            Table("Each instance's best config", ["instance", "config"], rows, "By the response surface."),
            per_instance={
                "rule": is_rule_better,
                "gain": gain.mean,
                "lower_bound": gain.low,
                "instances": len(rule_means),
            },
        )

    def _cross_validate(self, instances: list[int]) -> Floats:
        """Run the rule and the single best config of each fold on its held-out instances.

        The costs have the shape (2, instances, trials), with those of the rule first.
        """
        engine, fold_count = self._engine, min(self._options.folds, len(instances))
        if len(instances) < _MIN_INSTANCE_COUNT or engine.runs_left() < 2 * _MIN_INSTANCE_COUNT:
            return np.empty((2, 0, 0))
        instances = engine.rng.permutation(instances).tolist()
        config_pairs: dict[int, tuple[Config, Config]] = {}
        for fold in range(fold_count):
            held_out = instances[fold::fold_count]
            learner = self._create_learner(set(held_out))
            rule = learner.train_rule(self._options.hidden)
            for instance in held_out:
                predicted = engine.space.config(rule.choose(engine.features[instance]))
                config_pairs[instance] = (predicted, learner.single_best)
        instances = instances[: max(engine.runs_left() // 2, 1)]
        costs_by_round: list[list[float]] = []
        with suppress(BudgetSpent):
            round_count = 1 if engine.deterministic else max(engine.runs_left() // (2 * len(instances)), 1)
            for _ in range(round_count):
                trials = [engine.fresh_trials(instance)[0] for instance in instances]
                runs = engine.run(
                    Request(config, trial) for trial in trials for config in config_pairs[trial.instance]
                )
                costs_by_round.append([run.cost for run in runs])
        if not costs_by_round:
            return np.empty((2, 0, 0))
        return np.reshape(costs_by_round, (len(costs_by_round), len(instances), 2)).T
