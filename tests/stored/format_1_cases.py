"""The calls whose results tunery 0.1.0 stored in format-1/. Never change them or those files."""

TIMED_CHAIN = "iterated-race:asynchronous=true,share=0.5+random"
#: For each stored result: the call, and after how many runs the process was killed.
STORED_CALLS = {
    "race-interrupted": ({"target": "smooth", "tuner": "iterated-race", "runs": 100}, 30),
    "capping-interrupted": ({"target": "heavy-tailed", "tuner": "paramils", "runs": 50}, 25),
    "timed-chain-interrupted": ({"target": "heavy-tailed", "tuner": TIMED_CHAIN, "target_seconds": 200}, 22),
    "metric-finished": (
        {"target": "smooth", "tuner": "race", "runs": 20, "objective": "expected", "test_trials": 4},
        None,
    ),
    "desirability-finished": (
        {
            "target": "smooth",
            "tuner": "random",
            "runs": 20,
            "objective": "cost@0..50,expected@0..60*2",
            "test_trials": 4,
        },
        None,
    ),
}
PARAMETERS = {"x": {"type": "real", "range": [0, 1]}}
#: Targets without a bundled scenario. `solver.sh` holds SOLVER_SCRIPT.
PROGRAM_TARGETS = {
    "command": {"command": "./solver.sh {x} {instance} {seed}", "cost_pattern": r"(\d+)"},
    "irace-runner": {"name": "irace-runner", "runner": "solver.sh"},
    "aclib-wrapper": {"name": "aclib-wrapper", "algo": "./solver.sh", "run_obj": "quality"},
}
SOLVER_SCRIPT = "#!/bin/sh\necho 1\n"
