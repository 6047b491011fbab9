"""Reading the scenario file of ParamILS, SMAC 2 and AClib."""

import logging
import math
import re
from pathlib import Path
from typing import Any

from tunery.core.errors import InputError, make_unknown_name_error, prefix_errors_with
from tunery.core.io.formats.pcs import read_pcs_space
from tunery.core.space.expression_evaluator import parse_float
from tunery.core.target import Instance
from tunery.scenarios.instances import read_entries, read_instance_list, split_entry

logger = logging.getLogger("tunery")

#: Each option with its other spellings. Case, `-` and `_` make no difference.
_ALIASES = {
    "algo": "algo-exec ta",
    "execdir": "algo-exec-dir",
    "deterministic": "algo-deterministic",
    "run_obj": "run-objective",
    "overall_obj": "intra-obj intra-instance-obj",
    "cutoff_time": "cutoff algo-cutoff-time target-run-cputime-limit",
    "cutoff_length": "algo-cutoff-length",
    "tunerTimeout": "cputime-limit algo-runs-timelimit",
    "wallclock_limit": "runtime-limit maxWallTime",
    "runcount_limit": "totalNumRunsLimit numRunsLimit numberOfRunsLimit ta-run-limit maxEvals",
    "paramfile": "pcs-file pcs-fn",
    "instance_file": "instances train-inst-fn",
    "test_instance_file": "test-instances test-inst-fn",
    "feature_file": "feature-fn",
    "memory_limit": "",
    "cost_for_crash": "transform-crashed-quality-value",
    "use_instances": "",
    "validation": "doValidation",
    "validN": "",
    "par_factor": "",
    "initial_incumbent": "init",
    "seed": "numRun",
    "outdir": "output-dir outputDirectory",
    "approach": "",
    "maxR": "max-incumbent-runs maxRunsForIncumbent",
    **dict.fromkeys(("N", "R", "ps", "rw_prob", "bm", "pruning"), ""),
}
#: ParamILS's numeric search options, and those of the tuner `paramils` that they become.
_PARAMILS_OPTIONS = {
    "R": "random_starts",
    "ps": "perturbation",
    "rw_prob": "restart",
    "bm": "bound_multiplier",
}
#: Options that leave the tuning problem unchanged, by the notice that they get.
_IGNORED_OPTIONS = {
    "it configures the search of SMAC or ParamILS; `tuner=` selects a tuner and its options": """
        minR initialN initialChallenge initialIncumbentRuns defaultConfigRuns executionMode mode
        intensification-percentage frac_rawruntime adaptive-capping capSlack capAddSlack imputationIterations
        treatCensoredDataAsUncensored num-challengers numberOfChallengers max-norun-challenge-limit
        always-race-default transform-y rand-prob acq-opt-challengers intens-min-chall
        intens-adaptive-capping-slackfactor sls-max-steps sls-n-steps-plateau-walk rf-num-trees
        rf-full-tree-bootstrap rf-do-bootstrapping rf-ratio-features rf-min-samples-split rf-min-samples-leaf
        rf-max-depth shared-model input-psmac-dirs rps psr prand mN id idn lambda-c lambda-n lambda-t stopOnTie
    """,
    "the budget counts runs, wall-clock time or the reported run time": """
        maxIts iteration-limit numIterations numberOfIterations use-cpu-time-in-tunertime
        countSMACTimeAsTunerTime use-ta-time mintime
    """,
    "failed runs are recorded and the tuning continues": "abort-on-crash abort-on-first-run-crash",
    "the limits on a run always apply": "limit-resources",
    "`workers=` sets the number of parallel runs": "maxConcurrentAlgoExecs",
    "every run is stored in the output directory (`out=`)": """
        userunlog output-level temporary-output-dir console-log-level log-level verbose-level runGroupName
        save-instantly save-results-instantly
    """,
}
#: `max`, `inf` or a value from `_UNLIMITED` up means no limit.
_LIMIT_OPTIONS = (
    "cutoff_time",
    "cutoff_length",
    "tunerTimeout",
    "wallclock_limit",
    "runcount_limit",
    "memory_limit",
)
_NUMERIC_OPTIONS = (
    *_LIMIT_OPTIONS,
    *_PARAMILS_OPTIONS,
    "cost_for_crash",
    "seed",
    "validN",
    "par_factor",
    "maxR",
    "N",
)
_BOOLEAN_OPTIONS = ("deterministic", "use_instances", "validation", "pruning")
_ALLOWED_VALUES = {
    "run_obj": ("runtime", "quality", "runlength"),
    "initial_incumbent": ("default", "random"),
    "approach": ("focused", "basic", "random"),
}
_SYNONYMS = {
    "run_obj": {"qual": "quality"},
    "overall_obj": {"avg": "mean"},
    "initial_incumbent": {"1": "default", "0": "random"},
}
_BOOLEANS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_UNLIMITED = 2**31 - 1


def _normalize_key(key: str) -> str:
    return re.sub("[-_]", "", key).lower()


_NAMES_BY_ALIAS = {
    _normalize_key(alias): name for name, others in _ALIASES.items() for alias in (name, *others.split())
}

_NOTICES = {
    _normalize_key(name): notice for notice, names in _IGNORED_OPTIONS.items() for name in names.split()
}


def is_aclib_scenario(text: str) -> bool:
    """Return whether `text` sets an option that only this format has."""
    keys = re.findall(r"^[ \t]*([\w-]+)[ \t]*[= \t]", text, re.MULTILINE)
    return any(_NAMES_BY_ALIAS.get(_normalize_key(key)) in ("algo", "paramfile", "run_obj") for key in keys)


def read_aclib_scenario(path: Path) -> dict[str, Any]:
    """Read a scenario file, and translate it to the keys of a TOML scenario."""
    options = _read_options(path)
    for required_name in ("algo", "paramfile", "run_obj"):
        if required_name not in options:
            raise InputError(f"the option {required_name} is missing.")
    # Paths are relative to the tuner's working directory, which in AClib is an ancestor of the scenario's.
    candidate_directories = [path.absolute().parent, Path.cwd(), *path.absolute().parents]
    base_directory = next(
        (each for each in candidate_directories if (each / options["paramfile"]).is_file()),
        candidate_directories[0],
    )
    working_directory, cutoff = base_directory / options.get("execdir", "."), options.get("cutoff_time")
    is_timed, cutoff_length = options["run_obj"] == "runtime", options.get("cutoff_length")
    if is_timed and "cutoff_time" not in options:
        raise InputError("'run_obj' = runtime needs cutoff_time.")
    par = options.get("overall_obj", options.get("par_factor", 10))
    if is_timed and par != options.get("par_factor", par):
        raise InputError(
            f"'par_factor' is {options['par_factor']:g}, but overall_obj implies {par:g}. Remove one."
        )
    target = {
        "name": "aclib-wrapper",
        "algo": options["algo"],
        "folder": working_directory,
        "run_obj": options["run_obj"],
        "cutoff_length": int(cutoff_length) if cutoff_length and cutoff_length > 0 else None,
        "cutoff_time": cutoff,
        "memory_mb": options.get("memory_limit"),
        "seedless": options.get("deterministic"),
    }
    train, test = (
        _read_instances(base_directory / options[key], working_directory)
        if key in options and options.get("use_instances", True)
        else None
        for key in ("instance_file", "test_instance_file")
    )
    space = read_pcs_space(base_directory / options["paramfile"])
    limits = {"runs": "runcount_limit", "seconds": "wallclock_limit", "target_seconds": "tunerTimeout"}
    return {
        "name": path.absolute().parent.name if path.stem == "scenario" else path.stem,
        "target": {key: value for key, value in target.items() if value is not None},
        "space": space,
        "instances": train,
        "test_instances": test,
        "features": base_directory / options["feature_file"] if "feature_file" in options else None,
        # These tuners always start from the default.
        "initial": [space.default] if options.get("initial_incumbent") != "random" else None,
        "objective": {"par": par} if is_timed else {"failure_cost": options.get("cost_for_crash")},
        "budget": {key: options[name] for key, name in limits.items() if options.get(name) is not None},
        "cutoff": cutoff,
        "deterministic": options.get("deterministic", False),
        "test": {"trials": options.get("validN") if options.get("validation", True) else 0},
        "tuner": _select_tuner(path, options),
        "seed": options.get("seed", 0),
    }


def _select_tuner(path: Path, options: dict[str, Any]) -> dict[str, Any] | None:
    """Translate ParamILS's search options to a tuner table; without any, the default tuner applies."""
    approach = options.get("approach", "focused")
    if approach == "random":
        return {"name": "random"}
    if not any(name in options for name in ("approach", "N", "pruning", *_PARAMILS_OPTIONS)):
        if "maxR" in options:
            logger.warning("%s: maxR is ignored: it applies only with approach = focused.", path)
        return None
    numbers = {key: options.get(name) for name, key in _PARAMILS_OPTIONS.items()}
    numbers["trials" if approach == "basic" else "max_trials"] = options.get("N", options.get("maxR"))
    return {
        "name": "paramils",
        "variant": approach,
        **{
            name: int(value) if value.is_integer() else value
            for name, value in numbers.items()
            if value is not None
        },
        **({} if options.get("pruning", True) else {"capping": "off"}),
    }


def _read_options(path: Path) -> dict[str, Any]:
    options = {}
    for line, entry in read_entries(path):
        with prefix_errors_with(path, line):
            if not (match := re.fullmatch(r"([\w-]+)\s*[=:\s]\s*(.*)", entry)):
                raise InputError(f"cannot read '{entry[:100]}'. Write name = value; a comment starts with #.")
            if "seedfile" in _normalize_key(match[1]):
                raise InputError(f"tunery cannot honour the option '{match[1]}': it draws its own seeds.")
            if notice := _NOTICES.get(_normalize_key(match[1])):
                logger.warning("%s, line %d: %s is ignored: %s.", path, line, match[1], notice)
                continue
            if (name := _NAMES_BY_ALIAS.get(_normalize_key(match[1]))) is None:
                raise InputError(
                    f"tunery cannot honour this line: {make_unknown_name_error('option', match[1], _ALIASES)}"
                )
            if name == "outdir":
                logger.warning(
                    "%s, line %d: %s is ignored: `out=` sets the output directory.", path, line, match[1]
                )
            elif match[2]:
                options[name] = _parse_value(name, match[2])
    return options


def _parse_value(name: str, text: str) -> Any:
    word = _SYNONYMS.get(name, {}).get(text.lower(), text.lower())
    if name in _NUMERIC_OPTIONS:
        number = math.inf if word == "max" else parse_float(text)
        if (name in _LIMIT_OPTIONS and number >= _UNLIMITED) or (
            name in ("cost_for_crash", "maxR") and number == math.inf
        ):
            return None
        if not math.isfinite(number):
            raise InputError(f"'{name}' must be a number, not {text}.")
        return number
    if name == "overall_obj":
        if not (match := re.fullmatch(r"(?:mean|par)(\d*)", word)):
            raise InputError(f"tunery cannot honour '{name}' = {text}: it optimises a mean, such as mean10.")
        return float(match[1] or 1)
    if (allowed := _BOOLEANS if name in _BOOLEAN_OPTIONS else _ALLOWED_VALUES.get(name)) is None:
        return text
    if word not in allowed:
        raise InputError(f"tunery cannot honour '{name}' = {text}. Choose from: {', '.join(allowed)}.")
    return _BOOLEANS[word] if name in _BOOLEAN_OPTIONS else word


def _read_instances(list_path: Path, working_directory: Path) -> list[Instance]:
    """Read lines of an instance and optional text for the wrapper. The CSV form quotes both."""
    instances = []
    for line, entry in read_instance_list(list_path):
        name, args, file = split_entry(entry.replace('","', '" "'), [working_directory])
        if file is None and name.isdigit() and args and (working_directory / args[0]).is_file():
            with prefix_errors_with(list_path, line):
                raise InputError(
                    "tunery cannot honour a list of seeds and instances: it draws its own seeds."
                )
        instances.append(Instance(name, name, args, file))
    return instances
