"""Sequential parameter optimisation (Bartz-Beielstein, Lasarczyk and Preuss 2005)."""

import numpy as np

from tunery.plugins.sdk import (
    CandidateGenerator,
    Config,
    Encoding,
    Engine,
    Floats,
    GaussianProcess,
    IncumbentGuard,
    Indices,
    TrainingData,
    TrainingPoints,
    best_first,
    limit_to_one_thread,
    maximize_expected_improvement,
    replace_sentinels,
    run_successive_halving,
    standardize_costs,
    with_penalties,
)
lazy from tunery.tuners.spo import Spo

_MAX_DESIGN_SHARE = 0.4
_MAX_TRAINING_CONFIG_COUNT = 300
_SEARCH_START_COUNT = 10
# The optimisation steps for the hyperparameters, in the first fit and in each later one.
_FIRST_FIT_STEP_COUNT = 30
_REFIT_STEP_COUNT = 3


class SpoSearch:
    """One tuning with `spo`."""

    def __init__(self, options: Spo, engine: Engine) -> None:
        self._options, self._engine = options, engine
        self._training_data = TrainingData(engine.space, engine.own_history)
        self._encoding = Encoding(engine.space)
        self._generator = CandidateGenerator(engine.space, engine.rng)
        self._guard = IncumbentGuard(engine)
        self._process = GaussianProcess(self._encoding)
        #: The design so far: the number of leading shared trials on which each config has been compared.
        self._trial_counts: dict[Config, int] = {}

    def run(self) -> None:
        engine, options = self._engine, self._options
        remaining_runs = self._estimate_remaining_runs()
        trial_count = len(engine.trials(min(options.trials, max(remaining_runs // 8, 1))))
        max_design_size = int(_MAX_DESIGN_SHARE * remaining_runs / trial_count)
        size = min(options.points * len(engine.space.tunable), max_design_size)
        design = engine.space.sample_distinct(max(size, 2), engine.rng, "latin", exclude=engine.initial)
        incumbent = self._select_best(list(dict.fromkeys([*engine.initial, *design])), trial_count)
        step_count = _FIRST_FIT_STEP_COUNT
        while challengers := self._propose_challengers(incumbent, step_count):
            winner = self._select_best([incumbent, *challengers], trial_count)
            if winner == incumbent and trial_count < options.most_trials:  # sharpening
                trial_count = len(engine.trials(trial_count + 1))
            incumbent, step_count = winner, _REFIT_STEP_COUNT
        run_successive_halving(engine, list(dict.fromkeys([incumbent, *engine.best_seen()])), trial_count)

    def _estimate_remaining_runs(self) -> int:
        engine = self._engine
        if engine.time_limited():  # the estimate needs one measured run time
            engine.evaluate([next(iter(engine.initial), engine.default)], engine.trials(1))
        return engine.runs_left()

    def _select_best(self, configs: list[Config], trial_count: int) -> Config:
        """Evaluate `configs` on the first `trial_count` trials, and recommend and return the best."""
        engine = self._engine
        costs = engine.evaluate(configs, engine.trials(trial_count))
        self._trial_counts |= dict.fromkeys(configs, trial_count)
        ranked: list[Config] = sorted((configs[row] for row in best_first(costs)), key=engine.rejected)
        self._guard.recommend(ranked[0], ranked[1:5])
        return ranked[0]

    @limit_to_one_thread()
    def _propose_challengers(self, incumbent: Config, step_count: int) -> list[Config]:
        """Fit the Kriging model, and maximise its expected improvement."""
        engine, process, count = self._engine, self._process, self._options.new
        configs = list(dict.fromkeys([incumbent, *list(self._trial_counts)[-_MAX_TRAINING_CONFIG_COUNT:]]))
        points = self._training_data.get_points(configs)
        trial_counts = np.array([self._trial_counts[config] for config in configs])
        inputs = self._encoding.encode_points(points)
        process.set_training_points(TrainingPoints.from_inputs(inputs, 1 / trial_counts))
        process.set_observations(standardize_costs(self._compute_relative_means(configs, trial_counts)))
        process.optimize_hyperparameters(step_count)
        fitted = process.compute_fitted_values()

        def predict(candidates: Floats) -> tuple[Floats, Floats]:
            posterior = process.compute_posterior(self._encoding.encode_points(candidates))
            return posterior.mean, posterior.compute_std()

        starts = points[np.argsort(fitted, kind="stable")[:_SEARCH_START_COUNT]]
        challengers = maximize_expected_improvement(
            engine.space, self._generator, predict, fitted.min(), starts, self._trial_counts, count
        )
        return challengers or engine.space.sample_distinct(count, engine.rng, exclude=self._trial_counts)

    def _compute_relative_means(self, configs: list[Config], trial_counts: Indices) -> Floats:
        """Compute each config's mean cost relative to that of `configs[0]` on the same trials.

        Plain means over different numbers of trials would not be comparable.
        """
        engine = self._engine
        trials = engine.trials(int(trial_counts.max()))
        runs_by_config = zip(map(engine.own_history.get_runs, configs), trial_counts.tolist(), strict=True)
        costs = np.array([runs[trial].cost for runs, count in runs_by_config for trial in trials[:count]])
        if engine.objective.timed:
            costs = with_penalties(costs)
        else:
            instances = np.array([trial.instance for trial in trials])
            run_instances = np.concatenate([instances[:count] for count in trial_counts])
            costs = standardize_costs(replace_sentinels(costs, run_instances))
        sums = np.add.reduceat(costs, np.cumsum(trial_counts) - trial_counts)
        reference_sums = np.cumsum(costs[: trial_counts[0]])[trial_counts - 1]
        if engine.objective.timed:
            return np.asarray(np.log((sums + 1e-9) / (reference_sums + 1e-9)))
        return np.asarray((sums - reference_sums) / trial_counts)
