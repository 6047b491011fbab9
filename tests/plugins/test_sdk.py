import re
import subprocess
import sys
from types import LazyImportType

from tunery.plugins import sdk

HEAVY_LIBRARIES = {"matplotlib", "numba", "numpy", "pandas", "pydantic", "scipy", "sklearn", "statsmodels"}


def test_every_exported_name_loads():
    values = [getattr(sdk, name) for name in sdk.__all__]
    assert len(values) > 100
    assert not any(isinstance(value, LazyImportType) for value in values)


def test_import_loads_no_heavy_library():
    code = "import sys, tunery.plugins.sdk; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "tunery.plugins.sdk" in modules
    assert HEAVY_LIBRARIES.isdisjoint(modules)


def test_docstring_names_only_exported_names():
    assert set(re.findall(r"`(\w+)`", sdk.__doc__)) - set(sdk.__all__) == set()
