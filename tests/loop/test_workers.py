import os
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

from tests.geodata import centres, write_raster
from wherenext import Campaign, WherenextError, race
from wherenext.core.progress import reporting
from wherenext.core.workers import map_chunks
from wherenext.loop import workers
from wherenext.loop.workers import on_dask

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    """A real `dask scheduler` and two `dask worker` processes: its address, a client, and the workers."""
    where = str(tmp_path / "scheduler.json")
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", where, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        processes = [start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".") for _ in range(2)]
        client = stack.enter_context(distributed.Client(scheduler_file=where, timeout=60, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        yield client.scheduler.address, client, processes


@pytest.fixture
def given(tmp_path):
    """An area of 14 tiles, and a truth raster over it."""
    cells = np.random.default_rng(0).normal(size=(4, 7000)).cumsum(axis=1)
    lon, lat = centres(1, np.arange(100, 7000, 900))
    write_raster(tmp_path / "truth.tif", (cells > np.quantile(cells, 0.9)).astype(np.uint8))
    return {
        "area": write_raster(tmp_path / "area.tif", cells),
        "layers": [f"values:{tmp_path}/area.tif"],
        "history": pd.DataFrame({"lon": lon, "lat": lat, "result": [0, 1, 0, 0, 1, 0, 0, 0]}),
        "target": "result > 0",
        "budget": 10,
    }


def test_a_cluster_gives_the_same_picks_though_a_worker_is_killed_midway(cluster, given, tmp_path, monkeypatch):
    address, client, processes = cluster
    racing = given | {"strategies": "neighbours", "seeds": 2, "batch": 5}
    alone = Campaign.create(None, **given, scheduler="none").suggest(10)
    raced_alone = race(tmp_path / "truth.tif", **racing).picks()

    def killing(items, label, total):
        for done, item in enumerate(items):
            if done == 2:
                assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
                processes[0].kill()
            yield item

    campaign = Campaign.create(None, **given, scheduler=address)
    with reporting(killing):
        pd.testing.assert_frame_equal(campaign.suggest(10), alone)
    assert processes[0].wait(10)
    pd.testing.assert_frame_equal(race(tmp_path / "truth.tif", **racing, scheduler=address).picks(), raced_alone)

    processes[1].kill()
    monkeypatch.setattr(workers, "_PATIENCE_S", 0.3)
    with pytest.raises(WherenextError, match="it has no workers"):
        campaign.predict()


def test_local_dask_gives_the_same_picks(given):
    local, alone = (Campaign.create(None, **given, scheduler=where).suggest(10) for where in ("local", "none"))
    pd.testing.assert_frame_equal(local, alone)


def test_by_default_only_a_large_job_goes_to_dask(monkeypatch):
    def threads():
        with on_dask():
            return set(map_chunks(lambda shared, item: threading.get_ident(), None, range(5), "Working"))

    monkeypatch.setattr(workers, "_cores", lambda: 2)
    assert threads() == {threading.get_ident()}
    monkeypatch.setattr(workers, "LARGE_JOB_S", 1e-12)
    assert len(threads()) > 1
    with on_dask("none"):
        assert threads() == {threading.get_ident()}


def test_local_processes_do_the_work_and_pass_a_message_on_as_it_is():
    def refuse(shared, item):
        raise WherenextError("Plain words.")

    with on_dask("local", processes=True):
        assert os.getpid() not in set(map_chunks(lambda shared, item: os.getpid(), None, range(2), "Working"))
        with pytest.raises(WherenextError, match=r"^Plain words\.$"):
            list(map_chunks(refuse, None, range(2), "Working"))


def test_an_address_with_no_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_S", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with (
            pytest.raises(WherenextError, match="No Dask scheduler answers"),
            on_dask(f"127.0.0.1:{unanswered.getsockname()[1]}"),
        ):
            pass
