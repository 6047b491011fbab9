from engine_support import make_point
from support import (
    PLANE,
    make_scripted_tuner,
    tune_in_process,
)

import tunery
from tunery.core.engine.chain import Chain, Stage


def test_chain_shares_the_budget_and_passes_on_configs_and_space():
    seen = {}

    def first(engine):
        seen["first"] = engine.runs_left()
        engine.evaluate([make_point(1.0, 2.0)], engine.trials(10))
        engine.recommend(make_point(1.0, 2.0))
        engine.narrow(engine.space.fix({"y": 2.0}))

    def second(engine):
        seen["second"] = (engine.runs_left(), engine.initial, len(engine.space.tunable))
        engine.evaluate(engine.initial, engine.trials(10))

    result = tune_in_process(
        tuner=Chain((Stage("a", make_scripted_tuner(first), 0.3), Stage("b", make_scripted_tuner(second)))),
        runs=100,
    )
    assert seen == {"first": 30, "second": (90, [make_point(1.0, 2.0)], 1)}
    assert result.runs == 10
    assert tunery.read_space(result.folder / "narrowed-space.toml") == PLANE.fix({"y": 2.0})
