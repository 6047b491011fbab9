"""The plugin SDK: everything that a tuner, a target or an observer needs from tunery.

The built-in plugins import nothing else of tunery. Each name loads on first use, so importing this module loads
no numerical library.

| Area | Main names |
|---|---|
| Protocols | `Tuner`, `Engine`, `Rule`, `Target`, `Job`, `Measurement`, `Event`, `hookimpl`, `option` |
| Scenarios | `Scenario`, `Budget`, `Objective`, `Instance` |
| Spaces | `Space`, `Config`, `Real`, `Integer`, `Categorical`, `Ordinal`, `SearchStateCodec`, `parse_expression` |
| Runs and history | `Trial`, `Request`, `Run`, `Status`, `BudgetSpent`, `RunHistory` |
| Racing | `Race`, `RaceRules`, `select_survivors`, `run_successive_halving`, `IncumbentGuard` |
| Capping | `can_cap`, `evaluate_with_capping`, `run_with_bounds`, `CappingPolicy` |
| Surrogate | `Surrogate`, `GaussianProcess`, `Encoding`, `CostTransform`, `CandidateGenerator` |
| Statistics | `compute_mean_costs`, `compute_paired_interval`, `compute_friedman_p_value`, `adjust_holm` |
| Findings | `Note`, `Table`, `Figure` |
| Errors | `InputError`, `SpaceError`, `BudgetError`, `TunerError`, `TargetError`, `prefix_errors_with` |
| Files | `read_text`, `read_rows`, `read_number_table`, `load_space`, `import_file` |
| Processes | `start_subprocess`, `kill_descendants`, `count_available_cores`, `mask_secrets` |
"""

from typing import TYPE_CHECKING

lazy from tunery.core.algorithms.capping import (
    CAPPING_RESOLUTION as CAPPING_RESOLUTION,
    can_cap as can_cap,
    evaluate_with_capping as evaluate_with_capping,
    run_with_bounds as run_with_bounds,
)
lazy from tunery.core.algorithms.pareto import find_non_dominated as find_non_dominated
lazy from tunery.core.algorithms.racing import (
    CappingPolicy as CappingPolicy,
    Race as Race,
    RaceEntry as RaceEntry,
    RaceRecord as RaceRecord,
    RaceRules as RaceRules,
    RaceTest as RaceTest,
    select_survivors as select_survivors,
    sort_by_race_score as sort_by_race_score,
)
lazy from tunery.core.algorithms.racing.incumbent import IncumbentGuard as IncumbentGuard
lazy from tunery.core.algorithms.successive_halving import run_successive_halving as run_successive_halving
lazy from tunery.core.algorithms.surrogate.acquisition import (
    compute_expected_improvement as compute_expected_improvement,
    compute_lower_confidence_bound as compute_lower_confidence_bound,
    maximize_expected_improvement as maximize_expected_improvement,
    standardize_costs as standardize_costs,
)
lazy from tunery.core.algorithms.surrogate.candidates import (
    CandidateGenerator as CandidateGenerator,
    find_distinct_rows as find_distinct_rows,
)
lazy from tunery.core.algorithms.surrogate.cost_transform import CostTransform as CostTransform
lazy from tunery.core.algorithms.surrogate.encoding import (
    EncodedConfigs as EncodedConfigs,
    Encoding as Encoding,
)
lazy from tunery.core.algorithms.surrogate.features import (
    build_feature_table as build_feature_table,
    select_required_features as select_required_features,
)
lazy from tunery.core.algorithms.surrogate.gaussian_process import (
    GaussianProcess as GaussianProcess,
    Posterior as Posterior,
    TrainingPoints as TrainingPoints,
    compute_cholesky as compute_cholesky,
)
lazy from tunery.core.algorithms.surrogate.model import (
    PredictedDifference as PredictedDifference,
    RunArrays as RunArrays,
    Surrogate as Surrogate,
)
lazy from tunery.core.algorithms.surrogate.random_failures import (
    estimate_failure_rates as estimate_failure_rates,
    find_random_failures as find_random_failures,
)
lazy from tunery.core.algorithms.surrogate.sentinels import (
    has_mixed_group as has_mixed_group,
    replace_sentinels as replace_sentinels,
)
lazy from tunery.core.algorithms.surrogate.threads import limit_to_one_thread as limit_to_one_thread
lazy from tunery.core.algorithms.surrogate.training_data import TrainingData as TrainingData
lazy from tunery.core.config import Config as Config, Value as Value
lazy from tunery.core.desirability import (
    Goal as Goal,
    compute_desirability as compute_desirability,
    compute_merit as compute_merit,
    compute_sort_keys as compute_sort_keys,
    parse_goals as parse_goals,
)
lazy from tunery.core.engine import Engine as Engine
lazy from tunery.core.engine.budget import Limits as Limits
lazy from tunery.core.engine.engine import TunerOutcome as TunerOutcome
lazy from tunery.core.engine.run_history import RunHistory as RunHistory
lazy from tunery.core.errors import (
    BudgetError as BudgetError,
    InputError as InputError,
    SpaceError as SpaceError,
    TargetError as TargetError,
    TunerError as TunerError,
    TuneryError as TuneryError,
    make_unknown_name_error as make_unknown_name_error,
    prefix_errors_with as prefix_errors_with,
    suggest_name as suggest_name,
)
lazy from tunery.core.events import (
    Event as Event,
    Progress as Progress,
    Recommended as Recommended,
    RunFinished as RunFinished,
    TuningFinished as TuningFinished,
    TuningStarted as TuningStarted,
)
lazy from tunery.core.execution.processes import (
    TERMINATION_SIGNALS as TERMINATION_SIGNALS,
    count_available_cores as count_available_cores,
    get_signal_name as get_signal_name,
    kill_descendants as kill_descendants,
)
lazy from tunery.core.execution.subprocess_channel import (
    SubprocessChannel as SubprocessChannel,
    start_subprocess as start_subprocess,
)
lazy from tunery.core.findings import Figure as Figure, Finding as Finding, Note as Note, Table as Table
lazy from tunery.core.imports import (
    find_module_files as find_module_files,
    find_names_imported_by_file as find_names_imported_by_file,
)
lazy from tunery.core.io.figures import (
    COLOURS as COLOURS,
    GREY as GREY,
    canvas as canvas,
    shorten_label as shorten_label,
)
lazy from tunery.core.io.files import read_numbered_lines as read_numbered_lines, read_text as read_text
lazy from tunery.core.io.formats.clauses import to_disjunctive_normal_form as to_disjunctive_normal_form
lazy from tunery.core.io.formats.configspace import format_configspace_space as format_configspace_space
lazy from tunery.core.io.formats.irace import format_irace_space as format_irace_space
lazy from tunery.core.io.formats.irace_budget import (
    compute_irace_default_size as compute_irace_default_size,
    compute_irace_min_budget as compute_irace_min_budget,
)
lazy from tunery.core.io.formats.native import load_space as load_space
lazy from tunery.core.io.formatting import format_config as format_config
lazy from tunery.core.io.tables import (
    TableRow as TableRow,
    check_decimal_separators as check_decimal_separators,
    read_number_table as read_number_table,
    read_rows as read_rows,
)
lazy from tunery.core.masking import (
    mask_head as mask_head,
    mask_secrets as mask_secrets,
    mask_tail as mask_tail,
)
lazy from tunery.core.objective import Objective as Objective
lazy from tunery.core.options import (
    get_option_values as get_option_values,
    option as option,
    required_option as required_option,
)
lazy from tunery.core.runs import BudgetSpent as BudgetSpent, Request as Request, Run as Run, Trial as Trial
lazy from tunery.core.scenario import MAX_RUNS as MAX_RUNS, Budget as Budget, Scenario as Scenario
lazy from tunery.core.space import (
    Categorical as Categorical,
    Choice as Choice,
    Integer as Integer,
    Numeric as Numeric,
    Ordinal as Ordinal,
    Parameter as Parameter,
    Real as Real,
    Space as Space,
)
lazy from tunery.core.space.expression_parser import (
    Constant as Constant,
    Expression as Expression,
    Name as Name,
    collect_names as collect_names,
    format_expression as format_expression,
    parse_expression as parse_expression,
    transform_expression as transform_expression,
)
lazy from tunery.core.space.parameters import ParameterBound as ParameterBound
lazy from tunery.core.space.states import (
    RelativePosition as RelativePosition,
    SearchState as SearchState,
    SearchStateCodec as SearchStateCodec,
)
lazy from tunery.core.stats.hypothesis_tests import (
    adjust_holm as adjust_holm,
    compute_friedman_p_value as compute_friedman_p_value,
    compute_signed_rank_p_value as compute_signed_rank_p_value,
)
lazy from tunery.core.stats.intervals import (
    Interval as Interval,
    compute_paired_interval as compute_paired_interval,
    compute_rate_bound as compute_rate_bound,
    mean_interval as mean_interval,
)
lazy from tunery.core.stats.ranking import (
    Floats as Floats,
    Indices as Indices,
    best_first as best_first,
    compute_mean_costs as compute_mean_costs,
    count_failures as count_failures,
    rank_by_trial as rank_by_trial,
    with_penalties as with_penalties,
)
lazy from tunery.core.target import (
    Instance as Instance,
    Job as Job,
    Measurement as Measurement,
    Status as Status,
    Target as Target,
)
lazy from tunery.core.tuner import (
    Rule as Rule,
    Tuner as Tuner,
    TunerCapabilities as TunerCapabilities,
    get_capabilities as get_capabilities,
    get_minimum_runs as get_minimum_runs,
)
lazy from tunery.core.user_code import (
    find_source_directory as find_source_directory,
    import_file as import_file,
    is_user_file as is_user_file,
)
lazy from tunery.plugins.hooks import hookimpl as hookimpl

if not TYPE_CHECKING:
    __all__ = sorted(name for name in globals() if not name.startswith("_") and name != "TYPE_CHECKING")
