import csv

import numpy as np
import pytest

from tunery.targets.pacga.etc import make_etc
from tunery.targets.pacga.etc_file import read_etc
from tunery.targets.pacga.problem import build_min_min_schedule


def test_min_min_equals_the_reference_on_brauns_files(shared):
    rows = list(csv.DictReader((shared / "reference" / "etc.csv").read_text().splitlines()))
    assert len(rows) == 12
    for row in rows:
        etc = read_etc(shared / "data" / "etc" / row["instance"])
        assert etc.compute_makespan(build_min_min_schedule(etc)) == pytest.approx(
            float(row["min_min_makespan"]), abs=1e-3
        )


@pytest.mark.parametrize("seed", range(5))
def test_min_min_equals_its_definition_with_ties_and_ready_times(seed):
    rng = np.random.default_rng(seed)
    etc = make_etc(rng.integers(1, 6, (40, 5)), rng.integers(0, 9, 5))
    loads, unassigned, expected = etc.ready.copy(), set(range(40)), [None] * 40
    while unassigned:
        completion_time, task, machine = min(
            (loads[m] + etc.times[t, m], t, m) for t in unassigned for m in range(5)
        )
        loads[machine], expected[task] = completion_time, machine
        unassigned.remove(task)
    assert build_min_min_schedule(etc).tolist() == expected
