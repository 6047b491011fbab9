"""Tune the parameters of algorithms, with sound statistics.

Each name loads on first use, so that importing tunery costs nothing.
"""

from typing import TYPE_CHECKING

lazy from tunery.api.ablate import ablate as ablate
lazy from tunery.api.ask_tell import AskTell as AskTell
lazy from tunery.api.check import check as check
lazy from tunery.api.compare import compare as compare
lazy from tunery.api.convert import convert as convert
lazy from tunery.api.export import export as export
lazy from tunery.api.init import init as init
lazy from tunery.api.new_plugin import new_plugin as new_plugin
lazy from tunery.api.plugins import list_plugins as list_plugins
lazy from tunery.api.recommend import recommend as recommend
lazy from tunery.api.report import report as report
lazy from tunery.api.run import run as run
lazy from tunery.api.scenarios import load_scenario as load_scenario
lazy from tunery.api.sensitivity import Sensitivity as Sensitivity, sensitivity as sensitivity
lazy from tunery.api.study import StudySetting as StudySetting, study as study
lazy from tunery.api.tune import tune as tune
lazy from tunery.comparison.comparison import Comparison as Comparison
lazy from tunery.core.config import Config as Config
lazy from tunery.core.engine import Engine as Engine
lazy from tunery.core.errors import (
    BudgetError as BudgetError,
    ExecutionError as ExecutionError,
    InputError as InputError,
    ResumeError as ResumeError,
    SpaceError as SpaceError,
    StorageError as StorageError,
    TargetError as TargetError,
    TunerError as TunerError,
    TuneryError as TuneryError,
)
lazy from tunery.core.execution.ask_tell import PendingRun as PendingRun
lazy from tunery.core.findings import Figure as Figure, Note as Note, Table as Table
lazy from tunery.core.io.figures import canvas as canvas
lazy from tunery.core.io.formats import read_space as read_space, write_space as write_space
lazy from tunery.core.io.formats.configspace import (
    from_configspace as from_configspace,
    to_configspace as to_configspace,
)
lazy from tunery.core.options import option as option
lazy from tunery.core.runs import BudgetSpent as BudgetSpent, Request as Request, Run as Run, Trial as Trial
lazy from tunery.core.space import (
    Categorical as Categorical,
    Integer as Integer,
    Ordinal as Ordinal,
    Real as Real,
    Space as Space,
)
lazy from tunery.core.stats.intervals import mean_interval as mean_interval
lazy from tunery.core.stats.pairwise import pairwise as pairwise
lazy from tunery.core.stats.ranking import best_first as best_first, with_penalties as with_penalties
lazy from tunery.core.target import (
    Instance as Instance,
    Job as Job,
    Measurement as Measurement,
    Status as Status,
    Target as Target,
)
lazy from tunery.plugins import hookimpl as hookimpl
lazy from tunery.plugins.conformance import (
    TargetChecks as TargetChecks,
    TunerChecks as TunerChecks,
    target_tests as target_tests,
    tuner_tests as tuner_tests,
)
lazy from tunery.reporting.page import Report as Report, Section as Section
lazy from tunery.results.result import Result as Result

if not TYPE_CHECKING:
    __all__ = sorted(name for name in globals() if not name.startswith("_") and name != "TYPE_CHECKING")
