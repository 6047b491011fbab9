import numpy as np
import pytest
from scipy.stats import qmc
from support import write_file

from tunery.core.space import sobol


def draw_with_scipy(bits, dimensions):
    return qmc.Sobol(dimensions, scramble=False).random_base2(bits) * 2**bits


@pytest.mark.parametrize(("bits", "dimensions"), [(0, 1), (1, 3), (7, 40), (12, 256), (13, 2), (3, 257)])
def test_strata_equal_scipys_sequence(bits, dimensions):
    np.testing.assert_equal(sobol.compute_sobol_strata(bits, dimensions), draw_with_scipy(bits, dimensions))


def test_cached_directions_need_no_scipy_stats(monkeypatch):
    sobol.compute_sobol_strata(1, 1)
    monkeypatch.setattr(sobol, "qmc", None)
    np.testing.assert_equal(sobol.compute_sobol_strata(5, 9), draw_with_scipy(5, 9))


@pytest.mark.parametrize("path", ["state", "state/tunery/sobol-directions.json"])
def test_unwritable_or_damaged_cache_gives_the_same_strata(path, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    write_file(path, "[[1, 2")
    np.testing.assert_equal(sobol.compute_sobol_strata(5, 9), draw_with_scipy(5, 9))
