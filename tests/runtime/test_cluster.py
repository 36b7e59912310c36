"""A real scheduler and worker processes, on loopback."""

import contextlib
import functools
import logging
import os
import socket
import threading
import time
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from emulator import Emulator
from support import ROOT, command, rows

import gpumine
from gpumine.algorithms.itemsets import search as itemsets
from gpumine.algorithms.itemsets.query import Problem, Query
from gpumine.errors import NoDevice
from gpumine.runtime import cluster, probe

distributed = pytest.importorskip("distributed")

MATRIX = gpumine.Database.from_matrix(np.random.default_rng(0).random((1500, 20)) < 0.75)
SEASONS = {"granule": "1w", "max_period": 2, "min_density": 4, "min_seasons": 3, "distance": "5:60"}


@pytest.fixture(scope="module")
def client():
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    paths = {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")])}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, silence_logs=logging.CRITICAL, env=paths, **places
        ) as local,
        distributed.Client(local, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture(autouse=True)
def short_slices(monkeypatch):
    monkeypatch.setattr(cluster.Cluster, "slices", (0.0002, 0.0005))


@pytest.mark.parametrize(
    "options", [{}, {"closed": True}, {"maximal": True}, {"top": 50, "min_length": 3}, {"count": True}]
)
def test_periodic(client, options):
    local, remote = (
        gpumine.periodic(MATRIX, period=3, min_ps=150, **options, **where) for where in ({}, {"client": client})
    )
    assert remote == local if "count" in options else remote.to_arrow() == local.to_arrow()


def test_the_other_miners(client):
    weather = gpumine.read("sample:weather", bins=3)
    ring = {str(item): [str((item + step) % 20) for step in (1, 2, 3)] for item in range(20)}
    frame = pd.DataFrame(np.random.default_rng(0).random((900, 6)) < 0.6, columns=list("abcdef"))
    groups = gpumine.read(frame.assign(who=np.arange(900) % 9), by="who")
    for miner, data, options in (
        (gpumine.periodic, MATRIX, {"period": 3, "min_ps": 150, "distinct": True}),
        (gpumine.frequent, MATRIX, {"min_support": 300, "max_gap": 12, "neighbours": ring, "closed": True}),
        (gpumine.recurring, MATRIX, {"period": 2, "min_occurrences": 20, "min_spells": 3}),
        (gpumine.rules, MATRIX, {"min_support": 600, "all": True}),
        (gpumine.frequent, groups, {"top": 9, "max_gap": 9}),
        (gpumine.seasonal, weather, SEASONS),
        (gpumine.cycles, weather, {"period": "2:400", "min_support": "80%"}),
        (gpumine.cycles, weather, {"period": 7, "min_support": "20%"}),
        (gpumine.periods, weather, {}),
        (gpumine.transitional, MATRIX, {"min_support": "20%", "min_change": "20%", "method": "tp-mine"}),
        (gpumine.transitional, "sample:baskets", {"min_support": "2%", "min_change": "20%"}),
    ):
        remote = miner(data, client=client, **options)
        assert rows(remote) == rows(miner(data, **options)) != []
        assert "2 Dask workers" in remote.summary


def test_the_command_line(client):
    arguments = ("periodic", "sample:air", "--above", 60, "--period", "1h", "--min-ps", 9)
    assert command(*arguments, "--scheduler", client.scheduler.address).stdout == command(*arguments).stdout != ""


def test_each_worker_prepares_the_data_once(client):
    def count_preparations():
        from gpumine.algorithms.itemsets import search as itemsets

        itemsets.prepared, original = [], itemsets.Root
        itemsets.Root = lambda *arguments: itemsets.prepared.append(1) or original(*arguments)

    client.run(count_preparations)
    gpumine.periodic(MATRIX, period=3, min_ps=40, count=True, client=client)
    assert list(client.run(lambda: len(gpumine.algorithms.itemsets.search.prepared)).values()) == [1, 1]


def test_workers_use_their_gpus(client):
    def install(present):
        from emulator import Emulator

        from gpumine.runtime import probe

        probe.emulator = Emulator()
        probe.find_device = Mock(side_effect=None if present else NoDevice("none"), return_value=probe.emulator)
        return 0

    with_gpu = next(iter(client.nthreads()))
    client.run(install, True, workers=[with_gpu])
    try:
        for miner, data, options in (
            (gpumine.periodic, MATRIX, {"period": 3, "min_ps": 420}),
            (gpumine.seasonal, gpumine.read("sample:weather", bins=3), SEASONS),
        ):
            assert rows(miner(data, client=client, **options)) == rows(miner(data, **options))
        assert client.run(lambda: gpumine.runtime.probe.emulator.launches, workers=[with_gpu])[with_gpu] > 0
    finally:
        client.run(install, False)


def test_a_worker_killed_mid_run(client, monkeypatch):
    take, taken, victim = cluster.Cluster.take, [], next(iter(client.run(os.getpid).values()))

    def take_then_kill(self, finished):
        taken.append(take(self, finished))
        if len(taken) == 8:
            os.kill(victim, 9)
        return taken[-1]

    monkeypatch.setattr(cluster.Cluster, "take", take_then_kill)
    assert (
        gpumine.periodic(MATRIX, period=3, min_ps=60, client=client).to_arrow()
        == gpumine.periodic(MATRIX, period=3, min_ps=60).to_arrow()
    )
    assert len(taken) > 12
    client.wait_for_workers(2)


def test_another_version_is_refused(client):
    def set_version(version):
        import gpumine

        gpumine.__version__ = version

    worker = next(iter(client.nthreads()))
    client.run(set_version, "0.0.1", workers=[worker])
    try:
        with pytest.raises(gpumine.DeviceError, match=f"{worker} has gpumine 0.0.1"):
            gpumine.periodic(MATRIX, period=3, min_ps=150, client=client)
    finally:
        client.run(set_version, gpumine.__version__)


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(gpumine.DeviceError, match="can't reach a Dask scheduler"):
            gpumine.periodic(MATRIX, period=3, min_ps=150, scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")


@contextlib.contextmanager
def throttled(address, bytes_a_second):
    """Give an address on loopback that forwards to the scheduler's, and passes its replies on slowly."""

    def forward(source, target, pause):
        with contextlib.suppress(OSError), source, target:
            while data := source.recv(4096):
                target.sendall(data)
                time.sleep(len(data) * pause)

    def accept():
        with contextlib.suppress(OSError):
            while near := listener.accept()[0]:
                far = socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2])))
                for arguments in ((near, far, 0), (far, near, 1 / bytes_a_second)):
                    threading.Thread(target=forward, args=arguments, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"tcp://127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.timeout(40)
def test_a_result_that_takes_long_to_arrive(client):
    symbols = np.random.default_rng(0).integers(0, 2, 80_000)  # each result is 640 kB
    with (
        throttled(client.scheduler.address, 110_000) as address,
        distributed.Client(address, set_as_default=False) as slow,
    ):
        found = gpumine.periods(symbols, client=slow, threads=1, top=5)
    assert rows(found) == rows(gpumine.periods(symbols, top=5))


@contextlib.contextmanager
def gpus(client, make):
    def install():
        probe.original, probe.find_device = probe.find_device, functools.cache(make)

    client.run(install)
    try:
        yield
    finally:
        client.run(lambda: setattr(probe, "find_device", probe.original))


def test_auto_stays_on_the_cpu_of_a_worker_whose_gpu_is_too_small(client):
    with gpus(client, lambda: Emulator(memory=1000)):
        assert gpumine.periodic(MATRIX, period=3, min_ps=300, count=True, client=client) == gpumine.periodic(
            MATRIX, period=3, min_ps=300, count=True
        )
        with pytest.raises(gpumine.DeviceError, match="bit matrix"):
            gpumine.periodic(MATRIX, period=3, min_ps=300, count=True, client=client, device="cuda")


@pytest.mark.timeout(60)
def test_a_gpu_task_stops_when_it_is_cancelled(client):
    def running():
        return sum(client.run(lambda dask_worker: len(dask_worker.active_threads)).values())

    endless = gpumine.Database.from_matrix(np.random.default_rng(0).random((300, 60)) < 0.9).transactions
    work = itemsets.Search(Problem(endless), Query(5))
    with gpus(client, lambda: Emulator(memory=1 << 18)):
        with cluster.Cluster(client, work, "cuda") as workers:
            workers.submit(workers.shipment, work.tasks()[0], Query(5, listing=0), 1, False)
            time.sleep(1)
            assert running()
        while running():
            time.sleep(0.1)
