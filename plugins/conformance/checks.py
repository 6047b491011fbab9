"""The base of the tuner and target checks: their outcomes, and their conversion to pytest tests."""

import traceback
from collections.abc import Callable
from pathlib import Path

lazy import pytest

import tunery.core
from tunery.core.errors import TuneryError

_CHECK_PREFIX = "check_"
_FRAMEWORK_DIRECTORIES = (Path(tunery.core.__file__).parent, Path(__file__).parent)
_STANDARD_LIBRARY_DIRECTORY = Path(traceback.__file__).parent


class NonconformanceError(AssertionError):
    """A check failed. The message says how to fix the plugin."""


class NotApplicableError(Exception):
    """A check does not apply to this plugin, or depends on a check that failed."""


class Checks:
    """A set of checks. The method `check_x_y` of a subclass is the check `x-y`."""

    @classmethod
    def list_names(cls) -> list[str]:
        """Return the names of the checks, in the order in which they run."""
        methods = [name for name in vars(cls) if name.startswith(_CHECK_PREFIX)]
        return [method.removeprefix(_CHECK_PREFIX).replace("_", "-") for method in methods]

    def verify(self, name: str) -> None:
        """Run one check.

        Args:
            name: The check's name, such as `determinism`.

        Raises:
            NonconformanceError: The check failed.
            NotApplicableError: The check was skipped.
        """
        getattr(self, _CHECK_PREFIX + name.replace("-", "_"))()

    def failures(self) -> dict[str, str]:
        """Run every check.

        Returns:
            The message of each failed check, by name. It is empty if the plugin conforms.
        """
        messages = {}
        for name in self.list_names():
            try:
                self.verify(name)
            except NonconformanceError as error:
                messages[name] = str(error)
            except NotApplicableError:
                pass
        return messages

    def to_pytest_function(self) -> Callable[[str], None]:
        """Return a pytest function that is parametrized with one case per check."""

        @pytest.mark.parametrize("check", self.list_names())
        def test_check(check: str) -> None:
            __tracebackhide__ = True
            try:
                self.verify(check)
            except NotApplicableError as reason:
                pytest.skip(str(reason))

        return test_check


def describe_error(error: BaseException) -> str:
    """Return the message of `error`, with the last line of the plugin's code in its traceback."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename != "<string>"
        and not any(map(Path(frame.filename).is_relative_to, _FRAMEWORK_DIRECTORIES))
    ]
    frames = [
        frame for frame in frames if not Path(frame.filename).is_relative_to(_STANDARD_LIBRARY_DIRECTORY)
    ] or frames
    # If the plugin is installed among the libraries, only the outermost frame is known to be its own.
    frames = [frame for frame in frames if "site-packages" not in frame.filename] or frames[:1]
    message = str(error) if isinstance(error, TuneryError) else f"{type(error).__name__}: {error}"
    location = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return message.rstrip(".") + location
