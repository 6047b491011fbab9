"""A real Dask scheduler and workers on loopback, started as users start them."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from executor_support import ScratchFileTarget, run_function_tasks, run_tasks
from support import PLANE, TUNERY, bowl, read_stored_runs, run_cli, run_cli_json, wait_until, write_file

import tunery
from tunery.core.dependencies import find_changes
from tunery.core.events import TuningFinished, TuningStarted
from tunery.core.execution.backend import Backend, open_backend
from tunery.core.execution.functions import FunctionTask
from tunery.core.execution.messages import Task
from tunery.targets.function import Function

pytestmark = pytest.mark.slow
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
QUIET = {"progress": False, "instances": range(4)}


class Cluster:
    def __init__(self, directory, *flags):
        self.directory, self.file, self.flags, self.workers = (
            directory,
            directory / "scheduler.json",
            flags,
            [],
        )
        self.scheduler = self._start("scheduler", "--port", "0")
        wait_until(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        self.address = json.loads(self.file.read_text())["address"]

    def _start(self, *arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            *LOOPBACK,
            *self.flags,
            "--scheduler-file",
            self.file,
        ]
        return subprocess.Popen(command, cwd=self.directory, stderr=subprocess.DEVNULL)

    def add_worker(self):
        self.workers.append(self._start("worker", "--nthreads", "2", "--no-nanny"))

    def list_child_processes(self):
        """Return the processes that tunery started on the workers."""
        alive = (worker for worker in self.workers if worker.poll() is None)
        return [child for worker in alive for child in psutil.Process(worker.pid).children(recursive=True)]


@contextmanager
def start_cluster(directory, workers, *flags):
    cluster = Cluster(directory, *flags)
    try:
        for _ in range(workers):
            cluster.add_worker()
        yield cluster
    finally:
        for process in (*cluster.workers, cluster.scheduler):
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    from distributed import Client

    with (
        start_cluster(tmp_path_factory.mktemp("cluster"), 2) as cluster,
        Client(cluster.address, set_as_default=False) as client,
    ):
        client.wait_for_workers(2, timeout=60)
        cluster.client = client
        yield cluster


def have_all_exited(processes):
    alive = {p for p in psutil.process_iter(["status"]) if p.info["status"] != psutil.STATUS_ZOMBIE}
    return alive.isdisjoint(processes)


def find_sleep_processes(duration):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", duration]]


def write_hanging_scenario(duration, extra=""):
    """Write a scenario whose program starts a daemon and never exits."""
    write_file(
        "hang.sh",
        f"#!/bin/sh\n[ $1 = quick ] && echo 1 && exit\nsetsid sleep {duration} &\nsleep {duration}\n",
        True,
    )
    space = 'mode = { values = ["slow", "quick"], default = "slow" }'
    return write_file("s.toml", f'{extra}\n[target]\ncommand = "./hang.sh {{mode}}"\n[parameters]\n{space}\n')


@pytest.mark.parametrize("tuner", ["auto", "iterated-race"])
def test_seed_gives_the_local_result_and_nothing_is_left_behind(cluster, tuner):
    local = tunery.tune(bowl, PLANE, tuner=tuner, runs=200, out="local", **QUIET)
    remote = tunery.tune(bowl, PLANE, tuner=tuner, runs=200, out="remote", scheduler=cluster.client, **QUIET)
    assert read_stored_runs("remote") == read_stored_runs("local") and remote.test == local.test
    assert remote.summary["workers"] == 4 and cluster.client.status == "running"
    assert not cluster.list_child_processes()
    assert not any(c.status == "LISTEN" for c in psutil.Process().net_connections())


def test_every_command_takes_a_scheduler(cluster):
    scheduler_flags = ["--scheduler", cluster.address]
    for command in (
        ["sensitivity", "smooth", "--method", "morris", "--samples", 6],
        ["tune", "smooth", "--runs", 60],
    ):
        remote, local = run_cli_json(*command, *scheduler_flags, "--out", command[0]), run_cli_json(*command)
        assert remote.get("indices") == local.get("indices") and remote["best"] == local["best"]
    assert (
        run_cli_json("ablate", "tune", "--steps", 1, *scheduler_flags)["steps"][-1]["config"] == local["best"]
    )
    costs = [
        [run["cost"] for run in run_cli_json("run", "smooth", *flags)["runs"]]
        for flags in ([], scheduler_flags)
    ]
    assert costs[0] == costs[1] and run_cli_json("check", "smooth", "--scheduler", cluster.file)["ok"]
    assert "of 3 maps" in run_cli_json("study", "robust-settings", "--quick", *scheduler_flags)["verdict"]


def test_comparison_gives_the_local_result_and_its_stores_are_sent_to_the_driver(cluster):
    def run_comparison(out, **extra):
        return tunery.compare(
            "smooth", ["random", "race"], runs=60, repeats=2, out=out, progress=False, **extra
        )

    remote = run_comparison("remote", scheduler=cluster.client)
    assert remote.ranking == run_comparison("local").ranking
    first = Path("remote", remote.tables["Tunings"].folder[0])
    before = read_stored_runs(first, "id, finished_at")
    run_comparison("remote", scheduler=cluster.client, test_trials=80)
    assert len(before) == 60 and read_stored_runs(first, "id, finished_at") == before


def test_remote_tuning_of_comparison_is_an_ordinary_result_on_the_driver(cluster):
    events = []

    class EventRecorder:
        @tunery.hookimpl
        def tunery_event(self, event):
            events.append(event)

    settings = {"runs": 20, "repeats": 1, "plugins": [EventRecorder()], "progress": False}
    comparison = tunery.compare("smooth", ["random"], scheduler=cluster.client, **settings)
    result = tunery.Result(comparison.folder / comparison.tables["Tunings"].folder[0])
    assert json.loads((result.folder / "result.json").read_text()) == result.summary
    assert result.test["tuned"] is not None and tunery.report(result).exists()
    assert (events[0], events[-1]) == (
        TuningStarted(result.folder, "random", 0),
        TuningFinished(result.summary),
    )


def test_function_tasks_return_values_and_errors(cluster):
    with Backend(cluster.client).open_function_executor(lambda size: bytes(6 // size), None) as executor:
        success, failure = run_function_tasks(
            executor, [FunctionTask(0, 2), FunctionTask(1, 0, group="other")]
        )
    assert success.value == bytes(3) and "ZeroDivisionError" in failure.error


def test_instances_reach_each_worker_once_and_short_runs_are_batched(tmp_path):
    from distributed import Client

    def count_fetches(dask_scheduler):
        dask_scheduler.fetches, serve = [], dask_scheduler.get_metadata

        def record_fetch(keys, **extra):
            dask_scheduler.fetches.append(keys[1])
            return serve(keys, **extra)

        dask_scheduler.handlers["get_metadata"] = record_fetch

    # A scheduler of its own, because Dask keeps a handler once it has used it.
    with start_cluster(tmp_path, 2) as cluster, Client(cluster.address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=60)
        ask = client.run_on_scheduler
        ask(count_fetches)
        tunery.tune(bowl, PLANE, tuner="random", runs=5000, scheduler=client, **QUIET)
        fetches = ask(lambda dask_scheduler: dask_scheduler.fetches)
        assert {fetches.count(str(instance)) for instance in range(4)} <= {1, 2}
        assert ask(lambda dask_scheduler: dask_scheduler.n_tasks) < 500
        assert not any(ask(lambda dask_scheduler: dask_scheduler.task_metadata).values())


@dataclass(frozen=True)
class FileReaderTarget(tunery.Target):
    def run(self, job):
        return tunery.Measurement(float(job.instance.read_text()), details=str(job.instance))


def test_instance_file_is_sent_only_to_workers_that_cannot_see_it(cluster):
    shared, _ = write_file("shared.txt", "1"), write_file("private.txt", "2")
    private = Path("/proc/self/cwd/private.txt")  # another file, or none, in every working directory
    with open_backend(cluster.client) as backend, backend.open_executor(FileReaderTarget(), None) as executor:
        executor.add_instances([tunery.Instance("a", shared), tunery.Instance("b", private)])
        executor.submit([Task(key, tunery.Config({}), key, 1, None, 1, "1") for key in range(2)])
        finished = []
        while len(finished) < 2:
            finished += executor.poll(1)
    (first, read), (second, copy) = ((each.cost, Path(json.loads(each.details))) for each in sorted(finished))
    assert (first, second, read) == (1, 2, shared)
    assert copy != private and copy.name == "private.txt" and not copy.exists()


@pytest.mark.parametrize("protocol", ["irace", "aclib"])
def test_irace_and_aclib_instance_files_reach_workers_that_cannot_see_them(cluster, protocol):
    write_file("private.txt", "7")
    write_file("instances.txt", "/proc/self/cwd/private.txt\n")  # only the driver's working directory has it
    Path("execution").mkdir()
    if protocol == "irace":
        write_file("parameters.txt", 'x "--x " r (0, 1)\n')
        write_file("target-runner", '#!/bin/sh\ncat "$4"\n', executable=True)
        settings = 'trainInstancesDir = ""\ntrainInstancesFile = "instances.txt"\nexecDir = "execution"\n'
    else:
        write_file("space.pcs", "x [0, 1] [0.5]\n")
        body = '#!/bin/sh\necho "Result for ParamILS: SAT, 0, 0, $(cat "$1"), 1"\n'
        settings = f"algo = {write_file('wrapper', body, executable=True)}\nparamfile = space.pcs\n"
        settings += "run_obj = quality\ninstance_file = instances.txt\nexecdir = execution\n"
    runs = tunery.run(write_file("scenario.txt", settings), scheduler=cluster.client)
    assert runs.cost.tolist() == [7]


def test_runs_with_the_same_ids_do_not_overlap_on_a_cluster(cluster, tmp_path):
    with (
        open_backend(cluster.client) as backend,
        backend.open_executor(ScratchFileTarget(str(tmp_path)), None) as executor,
    ):
        executor.add_instances([tunery.Instance("none")])
        results = run_tasks(
            executor, [Task(seed, tunery.Config({}), 0, seed, None, 1, "1") for seed in range(6)]
        )
    assert [result.cost for result in results] == list(range(6))


def test_cluster_tracks_dependencies_and_detects_an_edit(cluster):
    data_file = write_file("data.txt", "1")
    target = Function(lambda: float(data_file.read_text()))
    with open_backend(cluster.client) as backend, backend.open_executor(target, None) as executor:
        executor.add_instances([tunery.Instance("none")])
        task = Task(0, tunery.Config({}), 0, 1, None, 1, "1")
        run_tasks(executor, [task])
        assert find_changes(executor.dependencies, target) == []
        data_file.write_text("22")
        assert find_changes(executor.dependencies, target) == [f"the file {data_file}"]
        with pytest.raises(tunery.TuneryError, match=r"data\.txt changed"):
            run_tasks(executor, [task])


def test_cutoffs_and_time_budgets_end_whole_process_trees(cluster):
    scenario = write_hanging_scenario("987.1", "cutoff = 0.5")
    assert tunery.run(scenario, scheduler=cluster.client).status.tolist() == ["timeout"]
    assert not find_sleep_processes("987.1")
    for budget in ({"seconds": 2}, {"target_seconds": 2}):
        with pytest.raises(tunery.TuneryError, match="no run finished"):
            tunery.tune(
                write_hanging_scenario("987.1"),
                {"mode": {"values": ["slow"]}},
                scheduler=cluster.client,
                **budget,
            )
        assert not find_sleep_processes("987.1")


def test_killed_driver_leaves_no_run_behind(cluster):
    command = [*TUNERY, "run", write_hanging_scenario("987.2"), "--scheduler", cluster.address]
    driver = subprocess.Popen(command)
    wait_until(lambda: find_sleep_processes("987.2"))
    processes = cluster.list_child_processes()
    driver.kill()
    driver.wait()
    wait_until(lambda: not find_sleep_processes("987.2"))
    wait_until(lambda: have_all_exited([*processes, *cluster.list_child_processes()]))


def test_crashing_target_fails_its_run_but_not_the_dask_worker(cluster):
    def compute_fragile_cost(x, y, instance, seed):
        return os.kill(os.getpid(), signal.SIGSEGV) if x > 3.5 else bowl(x, y, instance, seed)

    settings = {"tuner": "random:trials=1", "runs": 20, "test_trials": 0}
    result = tunery.tune(compute_fragile_cost, PLANE, scheduler=cluster.client, **settings, **QUIET)
    assert list(result.history.status == "failed") == list(result.history.x > 3.5) != [False] * 20
    assert all(worker.poll() is None for worker in cluster.workers)


def slow_bowl(x, y, instance, seed):
    time.sleep(0.05)
    return bowl(x, y, instance, seed)


def test_workers_join_leave_and_die_without_failing_a_run(tmp_path_factory):
    settings = {"tuner": "iterated-race", "runs": 300, "test_trials": 0, **QUIET}
    with start_cluster(tmp_path_factory.mktemp("churn"), 0) as cluster:

        def churn():
            for signal_number in (signal.SIGKILL, signal.SIGTERM):
                cluster.add_worker()
                wait_until(lambda: len(cluster.list_child_processes()) == 4)
                stored = len(read_stored_runs("remote"))
                wait_until(lambda: len(read_stored_runs("remote")) > stored)  # noqa: B023
                processes = cluster.list_child_processes()
                cluster.workers[-1].send_signal(signal_number)
                wait_until(lambda: have_all_exited(processes))  # noqa: B023
                ended.append(len(read_stored_runs("remote")))
            cluster.add_worker()

        ended = []
        (thread := threading.Thread(target=churn)).start()
        remote = tunery.tune(slow_bowl, PLANE, out="remote", scheduler=cluster.address, **settings)
        thread.join()
    assert 0 < ended[0] < ended[1] < remote.runs and remote.summary["statuses"] == {"ok": remote.runs}
    tunery.tune(bowl, PLANE, out="local", **settings)
    assert read_stored_runs("remote") == read_stored_runs("local")


def test_lost_scheduler_is_a_clear_error_and_the_tuning_resumes(tmp_path_factory):
    slow = write_file("slow", "")
    pause = f"time.sleep(0.2 * os.path.exists('{slow}'))"
    write_file("solver.py", f"import os, time\ndef solve(x):\n    {pause}\n    return x\n")
    write_file(
        "s.toml",
        '[target]\nfunction = "solver.py:solve"\n[parameters]\nx = { type = "real", range = [0, 1] }\n',
    )
    command = ["tune", "s.toml", "--tuner", "random", "--runs", "200", "--out", "r", "--test-trials", "0"]
    with start_cluster(tmp_path_factory.mktemp("lost"), 1) as cluster:
        driver = subprocess.Popen(
            [*TUNERY, *command, "--scheduler", cluster.address], stderr=subprocess.PIPE, text=True
        )
        wait_until(lambda: len(cluster.list_child_processes()) == 4)
        wait_until(lambda: read_stored_runs("r"))
        cluster.scheduler.kill()
        message = driver.communicate(timeout=90)[1]
    slow.unlink()
    assert driver.returncode == 2 and "same command resumes" in message and "Traceback" not in message
    assert run_cli_json(*command)["runs"] == 200
    assert "no such scheduler file" in run_cli(*command, "--scheduler", "none.json", status=2).stderr


def test_no_logger_of_dask_prints_a_traceback_while_tunery_is_connected(cluster):
    program = f"""
import logging
from tunery.core.execution.backend import open_backend
def log_errors(when):
    for name in ("distributed.batched", "distributed.client", "distributed.core", "tornado.application"):
        logging.getLogger(name).error(when, exc_info=OSError())
with open_backend("{cluster.address}"):
    log_errors("during")
log_errors("after")
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "during" not in printed and printed.count("after") == 4


def test_tls_is_set_up_by_dasks_own_configuration(tmp_path, monkeypatch):
    subject = ["-subj", "/CN=tunery", "-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject],
        check=True,
        capture_output=True,
    )
    key, cert = str(tmp_path / "key.pem"), str(tmp_path / "cert.pem")
    flags = ["--protocol", "tls", "--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key]
    with start_cluster(tmp_path, 1, *flags) as cluster:
        for name, file in (("CA_FILE", cert), ("CLIENT__CERT", cert), ("CLIENT__KEY", key)):
            monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{name}", file)
        assert cluster.address.startswith("tls://")
        assert len(run_cli_json("run", "smooth", "--scheduler", cluster.address)["runs"]) == 20


def test_worker_without_tunery_is_a_clear_error_and_survives(tmp_path):
    hiding = write_file("hiding.py", "import sys\nsys.modules['tunery'] = None\n")
    with start_cluster(tmp_path, 0) as cluster:
        cluster.flags = ["--preload", hiding]
        cluster.add_worker()
        with pytest.raises(tunery.TuneryError, match="Install tunery on every worker"):
            tunery.tune(bowl, PLANE, tuner="random", seconds=20, scheduler=cluster.address, **QUIET)
        assert cluster.workers[0].poll() is None


@pytest.fixture
def in_process_cluster():
    """A cluster whose worker is in this process."""
    from distributed import LocalCluster

    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, scheduler_kwargs={"dashboard": False}, **local
    ) as cluster:
        yield cluster


def test_cluster_in_this_process_outlives_its_clients_and_gets_no_default_one(in_process_cluster):
    from distributed import Client, default_client

    settings = {"tuner": "random", "runs": 8, "test_trials": 0, **QUIET}
    with Client(in_process_cluster) as client:
        first = tunery.tune(bowl, PLANE, out="first", scheduler=client, **settings)
    assert tunery.tune(bowl, PLANE, out="second", scheduler=in_process_cluster, **settings).best == first.best
    with pytest.raises(ValueError, match="No clients"):
        default_client()


def test_frozen_worker_does_not_block_the_driver(cluster):
    with open_backend(cluster.client) as backend, backend.open_executor(FileReaderTarget(), None) as executor:
        cluster.workers[0].send_signal(signal.SIGSTOP)
        try:
            start = time.monotonic()
            assert executor.get_seconds_in_flight() == 0 and time.monotonic() - start < 5
        finally:
            cluster.workers[0].send_signal(signal.SIGCONT)


def test_task_that_starts_after_the_end_leaves_nothing_behind(in_process_cluster):
    from tunery.core.execution.dask import remote

    with open_backend(in_process_cluster) as backend:
        with backend.open_executor(FileReaderTarget(), None) as executor:
            pass
        executor.add_instances([tunery.Instance("a")])
        executor.submit([Task(0, tunery.Config({}), 0, 1, None, 1, "1")])
        with pytest.raises(tunery.TuneryError, match="no longer holds"):
            executor.poll(30)
    assert not remote._sessions
