"""Reading irace's scenario.txt. It is R code, of which only assignments of constant expressions are read."""

import logging
import math
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tunery.core.errors import InputError, make_unknown_name_error, prefix_errors_with
from tunery.core.io.formats.irace import DEFAULT_DIGITS, read_irace_space
from tunery.core.io.formats.irace_budget import compute_irace_default_size, compute_irace_min_budget
from tunery.core.scenario import FilePattern
from tunery.core.space import Space
from tunery.core.space.expression_parser import parse_expression
from tunery.core.target import Instance
from tunery.scenarios.discovery import list_files
from tunery.scenarios.instances import InstanceSet, read_entries, read_instance_list, split_entry
from tunery.scenarios.r_syntax import evaluate_constant, split_statements

logger = logging.getLogger("tunery")

_ASSIGNMENT = re.compile(r"([\w.]+)\s*(?:<-|=)\s*(.+)", re.DOTALL)
#: What irace 3.5 substitutes for {targetRunnerArgs} in targetRunnerLauncherArgs.
_RUNNER_ARGUMENTS = "{configurationID} {instanceID} {seed} {instance} {bound} {targetRunnerArgs}"
#: Options that irace 4 removed, and options that it added. They show which version a scenario is for.
_IRACE_3_OPTIONS = ("digits", "forbiddenFile", "targetRunnerLauncherArgs", "sgeCluster")
_IRACE_4_OPTIONS = ("targetCmdline", "targetRunnerTimeout", "minExperiments", "blockSize")
_TEST_TYPES = {"f-test": "friedman", "friedman": "friedman", "t-test": "t", "t.none": "t"}
_TEST_TYPES |= {"t-test-holm": "t-holm", "t.holm": "t-holm", "t-test-bonferroni": "t-bonferroni"}
_TEST_TYPES |= {"t.bonferroni": "t-bonferroni"}

#: irace's racing options, and those of `iterated-race` that they become.
_RACING_OPTIONS = {
    "testType": "test",
    "confidence": "confidence",
    "firstTest": "first_test",
    "eachTest": "each_test",
    "nbIterations": "iterations",
    "nbExperimentsPerIteration": "runs_per_iteration",
    "nbConfigurations": "configs",
    "minNbSurvival": "survivors",
    "mu": "mu",
    "elitist": "elitist",
    "elitistNewInstances": "new_trials",
    "elitistLimit": "patience",
    "sampleInstances": "shuffle",
    "softRestart": "soft_restart",
    "softRestartThreshold": "restart_threshold",
    "postselection": "final_race",
    "budgetEstimation": "estimation",
    "capping": "capping",
    "cappingType": "capping_type",
    "boundType": "bound_type",
    "cappingAfterFirstTest": "capping_after_first_test",
    "boundAsTimeout": "bound_as_timeout",
    "boundDigits": "bound_digits",
    "minMeasurableTime": "min_time",
}
_ZERO_MEANS_AUTOMATIC = ("nbIterations", "nbExperimentsPerIteration", "nbConfigurations", "minNbSurvival")
_STRING_OPTIONS = (
    "parameterFile",
    "execDir",
    "configurationsFile",
    "forbiddenFile",
    "trainInstancesDir",
    "trainInstancesFile",
    "testInstancesDir",
    "testInstancesFile",
    "targetRunner",
    "targetRunnerLauncher",
    "targetCmdline",
    "targetEvaluator",
    "targetRunnerLauncherArgs",
)
_NUMERIC_OPTIONS = (
    "maxExperiments",
    "minExperiments",
    "maxTime",
    "boundMax",
    "boundPar",
    "parallel",
    "seed",
    "digits",
    "deterministic",
    "blockSize",
    "testNbElites",
    "testIterationElites",
    "targetRunnerRetries",
    "targetRunnerTimeout",
)
#: These change what irace prints or where it logs, never a result. Each has a notice of its replacement.
_IGNORED_OPTIONS = {
    "logFile": "results go to the output directory (`out=`), not to an .Rdata file",
    "debugLevel": "`tunery check` shows the command, and failed runs keep their output",
    "quiet": "tunery's own progress setting applies",
    "loadBalancing": "runs always go to the next free worker",
}
_UNSUPPORTED_OPTIONS = {
    "mpi": "use `workers=`",
    "batchmode": "runs are started directly, not through a queue",
    "sgeCluster": "runs are started directly, not through a queue",
    "forbiddenExps": "use forbiddenFile, or [forbidden] in the parameter file",
    "recoveryFile": "repeat the command with the same `out=` to resume",
    "repairConfiguration": "state the rule under [forbidden] or as a dependent bound",
    "targetRunnerParallel": "use `workers=`",
    "targetRunnerData": "pass the data through targetCmdline",
    "initConfigurations": "use configurationsFile",
    "parameters": "use parameterFile",
    "scenarioFile": "name the scenario on the command line",
    "aclib": "run the AClib scenario file itself",
}
_KNOWN_OPTIONS = (
    *_RACING_OPTIONS,
    *_STRING_OPTIONS,
    *_NUMERIC_OPTIONS,
    *_IGNORED_OPTIONS,
    *_UNSUPPORTED_OPTIONS,
    "instances",
    "testInstances",
)


def read_irace_scenario(path: Path, text: str) -> dict[str, Any]:
    """Translate a scenario file, whose content is `text`, to the keys of a TOML scenario."""
    assigned = _read_options(path, text)
    options = {name: value for name, value in assigned.items() if value is not None}
    base_directory = path.absolute().parent

    def resolve_path(name: str, default: str | None = None) -> Any:
        value = options.get(name, default)
        return None if value is None else Path(os.path.abspath(base_directory / os.path.expanduser(value)))

    forbidden = (
        [clause for _, clause in read_entries(file)] if (file := resolve_path("forbiddenFile")) else []
    )
    digits = int(options.get("digits", DEFAULT_DIGITS))
    space = read_irace_space(resolve_path("parameterFile", "parameters.txt"), digits, forbidden)
    working_directory, cutoff = resolve_path("execDir", "."), options.get("boundMax") or None
    capping = bool(options.get("capping", options.get("elitist", True) and options.get("maxTime") and cutoff))
    if capping and not cutoff:
        raise InputError("'capping' needs boundMax.")
    if options.get("boundPar", 1) != 1 and not capping:
        logger.warning("boundPar has no effect without capping, as in irace.")
    launcher = options.get("targetRunnerLauncher")
    cmdline = options.get("targetCmdline")
    if launcher and cmdline is None and "targetRunnerLauncherArgs" in options:
        cmdline = options["targetRunnerLauncherArgs"].replace("{targetRunnerArgs}", _RUNNER_ARGUMENTS)
    target = {
        "name": "irace-runner",
        "runner": resolve_path("targetRunner", "target-runner"),
        "launcher": launcher and _find_program(launcher, base_directory),
        "cmdline": cmdline,
        "evaluator": resolve_path("targetEvaluator"),
        "folder": working_directory,
        "retries": options.get("targetRunnerRetries"),
        "timeout": options.get("targetRunnerTimeout") or None,
        "bound_max": cutoff,
        "capping": capping,
        "bound_digits": options.get("boundDigits"),
        "min_time": options.get("minMeasurableTime"),
    }
    if "trainInstancesDir" not in assigned and "instances" not in options:
        list_path = resolve_path("trainInstancesFile")
        if list_path and _uses_default_directory(
            list_path, base_directory / "Instances", working_directory, assigned
        ):
            options["trainInstancesDir"] = "Instances"
    train, test = (
        _resolve_instances(
            options.get(option_name),
            resolve_path(f"{kind}InstancesDir"),
            resolve_path(f"{kind}InstancesFile"),
            working_directory,
        )
        for option_name, kind in (("instances", "train"), ("testInstances", "test"))
    )
    if train is None and (base_directory / "Instances").is_dir():
        train = _resolve_instances(None, base_directory / "Instances", None, working_directory)
    racing = _translate_racing_options(options, capping)
    runs = options.get("maxExperiments") or None
    if "minExperiments" in options:
        runs = max(runs or 0, options["minExperiments"], _compute_min_budget(space, options))
    return {
        "name": base_directory.name or path.stem,
        "target": {key: value for key, value in target.items() if value is not None},
        "space": space,
        "instances": train,
        "test_instances": test,
        "initial": resolve_path("configurationsFile"),
        "objective": {"par": options.get("boundPar", 1)} if capping else {},
        "budget": {"runs": runs, "target_seconds": options.get("maxTime") or None},
        "cutoff": cutoff,
        "deterministic": options.get("deterministic", False),
        "shuffle": options.get("sampleInstances", True),
        "block": options.get("blockSize", 1),
        "test": {
            "runners_up": max(options.get("testNbElites", 1) - 1, 0),
            "trajectory": options.get("testIterationElites", False),
        },
        "tuner": {"name": "iterated-race", **racing} if racing or "targetEvaluator" in options else None,
        "seed": options.get("seed", 0),
        # As in irace: a runner that was never run in parallel may share its temporary files.
        "workers": options.get("parallel") or 1,
    }


def _uses_default_directory(
    list_path: Path, default_directory: Path, working_directory: Path, assigned: Mapping[str, Any]
) -> bool:
    """Return whether the entries of `list_path` are relative to ./Instances, as in irace 2 and 3 but not in irace 4."""
    if not default_directory.is_dir() or any(name in assigned for name in _IRACE_4_OPTIONS):
        return False
    entries = [entry for _, entry in read_instance_list(list_path)[:100]]
    if any(os.path.isabs(entry.lstrip("\"'")) for entry in entries):
        return False
    in_default, in_working = (
        any(split_entry(entry, [directory])[2] for entry in entries)
        for directory in (default_directory, working_directory)
    )
    if any(name in assigned for name in _IRACE_3_OPTIONS):
        return in_default or not in_working
    if in_default and not in_working:
        logger.warning(
            '%s: its instances are taken from %s, as in irace 3. Set trainInstancesDir = "" to pass bare names.',
            list_path,
            default_directory,
        )
    return in_default and not in_working


def _read_options(path: Path, text: str) -> dict[str, Any]:
    """Read each assigned option; one that is assigned NULL, NA or "" is None."""
    names, options = {name.lower(): name for name in _KNOWN_OPTIONS}, {}
    variables: dict[str, Any] = {}
    for line, statement in split_statements(text):
        with prefix_errors_with(path, line):
            if not (match := _ASSIGNMENT.fullmatch(statement)):
                raise _make_r_code_error(statement)
            # irace lets a scenario define variables of its own if their names start with a dot.
            if (name := names.get(match[1].lower())) is None and not match[1].startswith("."):
                raise make_unknown_name_error("irace option", match[1], _KNOWN_OPTIONS)
            try:
                value = variables[match[1]] = evaluate_constant(parse_expression(match[2]), variables)
            except InputError, ValueError:
                if name not in _UNSUPPORTED_OPTIONS:
                    raise _make_r_code_error(statement) from None
                value = match[2]
            if name is None:
                continue
            if name in _UNSUPPORTED_OPTIONS and value not in (None, "", 0, "0"):
                raise InputError(f"tunery cannot honour the option '{name}': {_UNSUPPORTED_OPTIONS[name]}.")
            if name in _IGNORED_OPTIONS and value not in (None, "", name == "loadBalancing"):
                logger.warning("%s, line %d: in place of %s, %s.", path, line, name, _IGNORED_OPTIONS[name])
            if name == "postselection" and isinstance(value, float) and 0 < value < 1:
                logger.warning(
                    "%s, line %d: the postselection race uses the spare runs, as in irace 4, not a fixed share.",
                    path,
                    line,
                )
                value = 1
            options[name] = None if value in (None, "") else _parse_value(name, value)
    return options


def _make_r_code_error(statement: str) -> InputError:
    return InputError(
        f"{statement.splitlines()[0][:100]} is R code, which tunery does not run. "
        "Write name = value, with a number, arithmetic on numbers, a quoted string or c(...) of those."
    )


def _parse_value(name: str, value: Any) -> Any:
    if name in _STRING_OPTIONS and not isinstance(value, str):
        raise InputError(f"'{name}' must be a quoted string.")
    if name == "testType":
        if str(value).lower() not in _TEST_TYPES:
            raise make_unknown_name_error(
                "testType", str(value), ("F-test", "t-test", "t-test-holm", "t-test-bonferroni")
            )
        return _TEST_TYPES[value.lower()]
    if name in _NUMERIC_OPTIONS or (name in _RACING_OPTIONS and name not in ("cappingType", "boundType")):
        try:
            if not 0 <= (number := float(value)) < math.inf:
                raise ValueError
        except ValueError, TypeError:
            raise InputError(f"'{name}' must be a number >= 0, not {value!r}.") from None
        return int(number) if number.is_integer() else number
    return value


def _translate_racing_options(options: dict[str, Any], capping: bool) -> dict[str, Any]:
    names = [
        name
        for name in _RACING_OPTIONS
        if name in options and (options[name] or name not in _ZERO_MEANS_AUTOMATIC)
    ]
    racing = {_RACING_OPTIONS[name]: options[name] for name in names}
    return {"bound_digits": 0, **racing} if capping else racing


def _find_program(name: str, base_directory: Path) -> Path:
    local = base_directory / os.path.expanduser(name)
    return local if local.is_file() else Path(shutil.which(name) or local)


def _compute_min_budget(space: Space, options: dict[str, Any]) -> int:
    """Compute the smallest budget that irace accepts, to which `minExperiments` is raised."""
    default_size, block = compute_irace_default_size(space), options.get("blockSize", 1)
    iterations, survivors = (
        options.get("nbIterations") or default_size,
        options.get("minNbSurvival") or default_size,
    )
    each_test, new_instance_count = (
        block * options.get("eachTest", 1),
        block * options.get("elitistNewInstances", 1),
    )
    mu = max(options.get("mu", 5), block * options.get("firstTest", 5))
    return int(
        compute_irace_min_budget(
            iterations, survivors, mu, each_test, new_instance_count, bool(options.get("elitist", 1))
        )
    )


def _resolve_instances(
    values: Any, directory: Path | None, list_path: Path | None, working_directory: Path
) -> InstanceSet | list[Instance] | None:
    """Resolve instances to the text that irace would pass to the runner, which need not name a file."""
    if values is not None:
        entries = [str(item) for item in (values if isinstance(values, list) else [values])]
    elif list_path is not None:
        entries = [entry.partition("#")[0].rstrip() for _, entry in read_instance_list(list_path)]
    elif directory is not None:
        if not directory.is_dir():
            raise InputError(f"the instance directory {directory} does not exist.")
        pattern = FilePattern(directory)
        if not (files := list_files(pattern)):
            raise InputError(f"there are no instances in {directory}.")
        return InstanceSet(
            tuple(Instance(str(file.relative_to(directory)), str(file), file=file) for file in files),
            (pattern,),
        )
    else:
        return None
    prefix = f"{directory}/" if directory is not None and values is None else ""
    instances = []
    for entry in entries:
        name, args, file = split_entry(entry, [Path(prefix) if prefix else working_directory])
        instances.append(Instance(" ".join([name, *args]), prefix + name, args, file))
    return instances
