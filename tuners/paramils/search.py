"""The iterated local search."""

from tunery.plugins.sdk import Engine, run_successive_halving
from tunery.tuners.paramils.acceptance import BasicCriterion, FocusedCriterion
from tunery.tuners.paramils.comparator import ConfigComparator
from tunery.tuners.paramils.grid import Grid, GridPoint
from tunery.tuners.paramils.options import ParamIlsOptions

_DEFAULT_BASIC_TRIAL_COUNT = 10
#: A small budget gives BasicILS fewer trials per config, so that it covers this many configs.
_MIN_BASIC_CONFIG_COUNT = 50
#: After this many consecutive comparisons that need no run, the search restarts.
_MAX_IDLE_BEFORE_RESTART = 500
#: After this many, the grid counts as exhausted.
_MAX_IDLE_COMPARISONS = 5000
_MAX_FINALISTS = 16


class ParamIlsSearch:
    """The state of one tuning."""

    def __init__(self, options: ParamIlsOptions, engine: Engine) -> None:
        self._options = options
        self._engine = engine
        self.grid = Grid(engine.space, engine.default, options.levels, options.grid)
        self.comparator = ConfigComparator(options, engine)
        criterion_class = FocusedCriterion if options.variant == "focused" else BasicCriterion
        self.criterion = criterion_class(self.comparator, self._compute_max_trial_count())
        self._idle_count = 0

    def _compute_max_trial_count(self) -> int:
        options, engine = self._options, self._engine
        if options.variant == "focused":
            trial_count = options.max_trials
        else:
            default_count = _DEFAULT_BASIC_TRIAL_COUNT
            if not engine.time_limited():
                default_count = max(1, min(default_count, engine.runs_left() // _MIN_BASIC_CONFIG_COUNT))
            trial_count = options.trials or default_count
        return min(trial_count, len(engine.instances)) if engine.deterministic else trial_count

    def run(self) -> None:
        options, grid, rng = self._options, self.grid, self._engine.rng
        current = self.run_local_search(self._select_start())
        while self._idle_count < _MAX_IDLE_COMPARISONS:
            local_optimum = self.run_local_search(grid.perturb_point(current, options.perturbation, rng))
            if self._is_better(local_optimum, current):
                current = local_optimum
            if rng.random() < options.restart or self._idle_count > _MAX_IDLE_BEFORE_RESTART:
                current = grid.sample_point(current, rng)
        if finalists := self.comparator.rank_records()[:_MAX_FINALISTS]:
            configs = [record.config for record in finalists]
            run_successive_halving(self._engine, configs, len(finalists[0].costs))

    def _select_start(self) -> GridPoint:
        """Select the best of the initial configs, the default and the random starts."""
        engine = self._engine
        best, *others = map(self.grid.to_point, dict.fromkeys([*engine.initial, engine.default]))
        self.criterion.run_initial_trials(self.comparator.get_record(best.config))
        for point in others:
            if self._is_better(point, best):
                best = point
        for _ in range(self._options.random_starts):
            point = self.grid.sample_point(best, engine.rng)
            if self._is_better(point, best):
                best = point
        return best

    def run_local_search(self, point: GridPoint) -> GridPoint:
        """Apply iterative first improvement from `point`, until no unvisited neighbour is as good."""
        visited_keys = {point.config.key}
        while True:
            for neighbour in self.grid.iterate_neighbours(point, self._engine.rng):
                if (key := neighbour.config.key) not in visited_keys:
                    visited_keys.add(key)
                    if self._is_better(neighbour, point):
                        point = neighbour
                        break
            else:
                self.criterion.run_bonus_trials(self.comparator.get_record(point.config))
                return point

    def _is_better(self, challenger: GridPoint, current: GridPoint) -> bool:
        comparator = self.comparator
        earlier_request_count = comparator.request_count
        is_better = self.criterion.is_better(
            comparator.get_record(challenger.config), comparator.get_record(current.config)
        )
        self._idle_count = self._idle_count + 1 if comparator.request_count == earlier_request_count else 0
        return is_better
