"""Nothing that an external tool starts outlives its `with` block or the driver."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support import (
    wait_until,
)

from tunery.core.errors import TunerError
from tunery.core.execution.subprocess_channel import start_subprocess

DAEMONISING_TOOL = "(setsid sleep 99 > /dev/null 2>&1 & echo @tunery $! $PWD); sleep 99"
DRIVER = f"""
import time
from tunery.core.execution.subprocess_channel import start_subprocess
with start_subprocess("tool", ["sh", "-c", {DAEMONISING_TOOL!r}], {{}}, {{}}) as channel:
    print(channel.receive(), flush=True)
    time.sleep(99)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs subreapers")
def test_daemon_of_external_tool_dies_when_driver_is_killed():
    with subprocess.Popen([sys.executable, "-c", DRIVER], stdout=subprocess.PIPE, text=True) as driver:
        try:
            daemon_id, directory = driver.stdout.readline().split()
            wait_until(lambda: os.getsid(int(daemon_id)) == int(daemon_id))
        finally:
            driver.kill()
    wait_until(lambda: not psutil.pid_exists(int(daemon_id)) and not Path(directory).exists())


@pytest.mark.skipif(sys.platform != "linux", reason="needs subreapers")
def test_daemon_of_external_tool_dies_when_block_ends():
    with start_subprocess("tool", ["sh", "-c", DAEMONISING_TOOL], {}, {}) as channel:
        daemon_id, directory = channel.receive().split()
        wait_until(lambda: os.getsid(int(daemon_id)) == int(daemon_id))
    assert (psutil.pid_exists(int(daemon_id)), Path(directory).exists()) == (False, False)


def test_tool_receives_files_environment_and_input():
    script = "read line; echo @tunery $line $(cat input.txt) $SETTING"
    with start_subprocess("tool", ["sh", "-c", script], {"input.txt": "b"}, {"SETTING": "c"}) as channel:
        channel.send("a")
        assert channel.receive() == "a b c"


@pytest.mark.parametrize(
    ("command", "expected_output"),
    [
        (["sh", "-c", "sleep 99 & echo out of memory"], "out of memory"),
        (["./absent"], "cannot start ./absent"),
    ],
)
def test_early_exit_of_tool_reports_its_output(command, expected_output):
    with (
        start_subprocess("tool", command, {}, {}) as channel,
        pytest.raises(TunerError, match=expected_output),
    ):
        channel.receive()
