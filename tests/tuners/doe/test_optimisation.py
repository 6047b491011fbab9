import pandas as pd
import pytest
from doe_support import compute_quadratic_surface, make_cube, simulate_experiment

from tunery import Real, Space
from tunery.tuners.doe.optimisation import optimise
from tunery.tuners.doe.runs import read_runs
from tunery.tuners.doe.surface import fit_surface


@pytest.fixture(scope="module", params=range(2))
def optimum(request):
    """The optimum after a screening that kept only a and b, since c has equal responses at both bounds."""
    space = Space([*make_cube("ab"), Real("c", -1, 1, default=1), Real("d", -1, 1, default=0.7)])
    table = simulate_experiment(space, compute_quadratic_surface, faces=True, seed=request.param)
    return optimise(fit_surface(read_runs(table, space), ["a", "b"], alpha=0.001).models)[0]


def test_optimum_is_the_true_one_with_the_unused_parameter_at_its_default(optimum):
    assert dict(optimum.config) == pytest.approx({"a": 0.3, "b": -0.4, "c": 0, "d": 0.7}, abs=0.02)


def test_prediction_is_the_mean_over_the_instances(optimum):
    assert optimum.predicted["cost"] == pytest.approx(5 + 2, abs=0.05)


@pytest.mark.parametrize(
    ("responses", "expected"),
    [
        # (1 - u)^5 u^1 has its maximum at u = 1/6
        ("up@0..1*5,down@0..1", 1 / 6),
        ("up@0..1,down@0..1", 1 / 2),
        ("up:max", 1),
        ("up:0.37", 0.37),
    ],
)
def test_optimum_of_the_desirability_is_analytic(responses, expected):
    table = pd.DataFrame({"u": [0, 0.5, 1] * 3}).assign(up=lambda t: t.u, down=lambda t: 1 - t.u)
    models = fit_surface(read_runs(table, ["u"], responses, instance=None)).models
    assert optimise(models)[0].config["u"] == pytest.approx(expected, abs=0.002)
