import importlib
import sys

import numpy as np
import pytest
from support import (
    tune_in_process,
    write_file,
)

from tunery import TuneryError
from tunery.core.engine.identity import compute_target_identity
from tunery.core.fingerprint import compute_fingerprint
from tunery.core.user_code import import_file


def test_closure_data_is_part_of_the_target_identity():
    def with_shift(shift):
        return lambda x, y: (x - shift[0]) ** 2

    tune_in_process(with_shift(np.array([1.0])), runs=20, out="a")
    assert tune_in_process(with_shift(np.array([1.0])), runs=20, out="a").made == []
    with pytest.raises(TuneryError, match="the target"):
        tune_in_process(with_shift(np.array([2.0])), runs=20, out="a")


def test_helper_module_and_class_code_are_part_of_the_target_identity(monkeypatch):
    monkeypatch.syspath_prepend(".")
    digests = set()
    for helper, scale in ((1, 1), (1, 1), (22, 1), (22, 3)):
        write_file("my_helper.py", f"# note {len(digests)}\ndef f(): return {helper}")
        sys.modules.pop("my_helper", None)
        importlib.invalidate_caches()
        code = f"import my_helper, tunery\nclass T(tunery.Target):\n def run(self, job): return {scale} * my_helper.f()"
        digests.add(
            compute_target_identity(import_file(write_file(f"m{len(digests)}/mine.py", code)).T())["code"]
        )
    assert len(digests) == 3


def test_class_data_and_late_imports_are_part_of_the_fingerprint(monkeypatch):
    monkeypatch.syspath_prepend(".")
    digests = []
    for setting, late in ((1, 1), (1, 1), (2, 1), (2, 22)):
        write_file("late_helper.py", f"VALUE = {late}")
        importlib.invalidate_caches()
        code = f"class Settings: BEST = {setting}\ndef f(x):\n import late_helper\n return Settings.BEST"
        digests.append(compute_fingerprint(import_file(write_file(f"m{len(digests)}/mine.py", code)).f))
    assert [digests.index(each) for each in digests] == [0, 0, 2, 3]
