import pytest

import tunery


@pytest.fixture(scope="module", autouse=True)
def skip_report_files():
    """Rendering figures takes most of a small comparison's time. The command-line tests still cover it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tunery.Comparison, "save", lambda self: None)
        yield
