"""Sizing the experiment for the budget, before its first run."""

from dataclasses import dataclass, replace
from functools import lru_cache

from tunery.plugins.sdk import Space, SpaceError
from tunery.tuners.doe.designs import Design, build_design, count_two_level_factors
from tunery.tuners.doe.diagnostics import compute_min_replicates, compute_power
from tunery.tuners.doe.factors import Factors
from tunery.tuners.doe.options import DoeOptions

_MAX_PARAMETERS = 40
_MAX_CATEGORIES = 200
_MIN_RESOLUTION = 3
# Three configs on two trials.
_MIN_CONFIRMATION_RUNS = 6
# One run shows whether the target reports the responses.
_MIN_PILOT_RUNS = 1
_ROMAN_NUMERALS = {3: "III", 4: "IV", 5: "V", 6: "VI", 7: "VII", 8: "VIII"}


@dataclass(frozen=True)
class ExperimentPlan:
    """The size of phases 3 and 4.

    Attributes:
        design: The design, which is the same for all clusters.
        cluster_count: The number of clusters.
        block_count: The number of representatives per cluster.
        blocks_per_point: The number of representatives on which each point runs.
        replicate_count: The number of runs per point and instance.
        reductions: A description of each reduction that the budget forced.
    """

    design: Design
    cluster_count: int
    block_count: int
    blocks_per_point: int
    replicate_count: int
    reductions: tuple[str, ...] = ()

    @property
    def run_count(self) -> int:
        return self.cluster_count * self.replicate_count * self.blocks_per_point * len(self.design)


def format_resolution(design: Design) -> str:
    if design.resolution is None:
        return "a full factorial"
    return f"resolution {_ROMAN_NUMERALS.get(design.resolution, design.resolution)}"


def check_space_size(space: Space) -> None:
    """Raise SpaceError if `space` has too many parameters or categories."""
    category_count = int(Factors(space).category_counts.sum())
    if len(space.tunable) > _MAX_PARAMETERS or category_count > _MAX_CATEGORIES:
        raise SpaceError(
            f"doe takes at most {_MAX_PARAMETERS} parameters with {_MAX_CATEGORIES} categories in all, but the "
            f"space has {len(space.tunable)} with {category_count}. Fix some of them, or choose another tuner."
        )


def compute_min_runs(space: Space, options: DoeOptions) -> int:
    """Count the runs of the pilot, the smallest design and the smallest confirmation."""
    try:
        check_space_size(space)
    except SpaceError:
        return 1  # an earlier stage of a chain may narrow the space; otherwise `tune` raises the error
    if not space.tunable:
        return 1
    return _MIN_PILOT_RUNS + len(_get_design(space, options, _MIN_RESOLUTION)) + _MIN_CONFIRMATION_RUNS


@lru_cache(maxsize=8)
def _get_design(space: Space, options: DoeOptions, resolution: int) -> Design:
    design = build_design(space, resolution, options.centre_points)
    return replace(design, faces=[]) if options.surface == "never" else design


class Planner:
    """Fits a plan to a budget in runs. It reduces replicates, clusters, instances per point and resolution.

    Attributes:
        design: The design at the requested resolution.
    """

    def __init__(
        self, space: Space, options: DoeOptions, instance_count: int, *, deterministic: bool
    ) -> None:
        self.design = _get_design(space, options, options.resolution)
        self._space = space
        self._options = options
        self._deterministic = deterministic
        self._block_count = min(options.representatives, instance_count)
        self._two_level_count = sum(count_two_level_factors(Factors(space)))

    def _compute_design_budget(self, budget: int) -> int:
        return int(budget - max(self._options.confirmation * budget, _MIN_CONFIRMATION_RUNS))

    def compute_max_clusters(self, budget: int) -> int:
        """Count the clusters that can each have one full replicate and a confirmation; at least 1."""
        replicate_runs = len(self.design) * self._block_count
        limit_by_share = self._compute_design_budget(budget) // replicate_runs
        limit_by_confirmation = budget // (replicate_runs + 2 * _MIN_CONFIRMATION_RUNS)
        return max(1, min(limit_by_share, limit_by_confirmation))

    def _count_model_columns(self, design: Design, block_count: int) -> int:
        main_count = self._two_level_count
        has_interactions = design.resolution is None or design.resolution >= 5
        interaction_count = main_count * (main_count - 1) // 2 if has_interactions else 0
        return block_count + main_count + interaction_count

    def compute_design_power(self, design: Design, runs_per_point: int, block_count: int) -> float:
        """Compute the power of the factorial for the effect size in the options."""
        run_count = len(design.corners) * runs_per_point
        column_count = self._count_model_columns(design, block_count)
        return compute_power(run_count, column_count, self._options.effect, self._options.alpha)

    def _compute_requested_replicates(self) -> int:
        if self._deterministic:
            return 1
        options = self._options
        run_count = len(self.design.corners) * self._block_count
        column_count = self._count_model_columns(self.design, self._block_count)
        return options.replicates or compute_min_replicates(
            run_count, column_count, options.effect, options.alpha, options.power
        )

    def build_plan(self, budget: int, cluster_count: int) -> ExperimentPlan | None:
        """Plan for at most `compute_max_clusters(budget)` clusters. Return None if no design fits."""
        design_budget, block_count = self._compute_design_budget(budget), self._block_count
        requested_count = self._compute_requested_replicates()
        replicate_runs = cluster_count * block_count * len(self.design)
        replicate_count = min(requested_count, max(1, design_budget // replicate_runs))
        reductions = []
        if replicate_count < requested_count:
            reductions.append(f"replicates from {requested_count:,} to {replicate_count:,}")
        if replicate_count * replicate_runs <= design_budget:
            return ExperimentPlan(
                self.design, cluster_count, block_count, block_count, replicate_count, tuple(reductions)
            )
        for resolution in range(self._options.resolution, _MIN_RESOLUTION - 1, -1):
            design = _get_design(self._space, self._options, resolution)
            if resolution == _MIN_RESOLUTION and len(design) > design_budget:
                design_budget = min(len(design), budget - _MIN_CONFIRMATION_RUNS)
            if (blocks_per_point := min(block_count, design_budget // len(design))) < 1:
                continue
            if blocks_per_point < block_count:
                reductions.append(f"the instances per point from {block_count} to {blocks_per_point}")
            if design.resolution != self.design.resolution:
                reductions.append(
                    f"the design from {format_resolution(self.design)} to {format_resolution(design)}"
                )
            # Incomplete blocks cost degrees of freedom, which a nearly saturated design lacks.
            residual_df = blocks_per_point * len(design.corners) - self._count_model_columns(
                design, block_count
            )
            if residual_df < 2 * block_count:
                block_count = blocks_per_point
            return ExperimentPlan(design, 1, block_count, blocks_per_point, 1, tuple(reductions))
        return None
