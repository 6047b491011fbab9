import pytest

import tunery


@pytest.fixture(scope="module")
def run_quick_study(tmp_path_factory):
    """Return a function that runs a quick study in one directory per module, so that a second call resumes."""
    output_directory = tmp_path_factory.mktemp("study")

    def run_study(name):
        return tunery.study(name, quick=True, out=output_directory, progress=False)

    return run_study
