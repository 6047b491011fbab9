import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture
def shared():
    """The directory of public data and reference values."""
    if "TUNERY_DATA" not in os.environ:
        pytest.skip("TUNERY_DATA is not set")
    return Path(os.environ["TUNERY_DATA"])


@pytest.fixture(autouse=True, scope="session")
def isolate_state_directory(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
        yield


@pytest.fixture(autouse=True)
def isolate_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def _find_program(name):
    """CI must have it; elsewhere its tests are skipped without it."""
    path = shutil.which(name)
    if path is None and "CI" not in os.environ:
        pytest.skip(f"{name} is not on the PATH")
    assert path is not None
    return path


@pytest.fixture
def rscript():
    """Rscript with the irace package."""
    return _find_program("Rscript")


@pytest.fixture
def chromium():
    return _find_program("chromium")
