from contextlib import nullcontext
from pathlib import Path

import tunery
from tunery.core.engine.spec import TuningSpec
from tunery.core.engine.tuning import run_tuning
from tunery.core.execution.simulated import SimulatedExecutor
from tunery.core.storage import Store


def test_wall_clock_budget_follows_the_given_clock():
    config = tunery.load_scenario("smooth", tuner="random", seconds=3000, test_trials=0)
    spec = TuningSpec(config.scenario, config.tuner, config.tuner_name, 0, config.registry)
    executor = SimulatedExecutor(config.scenario.target, workers=1)
    with Store(Path("result")) as store:
        summary = run_tuning(
            spec, store, executor, lambda _: nullcontext(executor), clock=lambda: 60.0 * len(executor.made)
        )
    assert (summary["runs"], summary["seconds"]) == (50, 3000)
