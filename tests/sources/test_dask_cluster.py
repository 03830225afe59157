"""Dask on worker processes of this machine."""

import os
import signal
import threading
import time

import numpy as np
import pytest
from checks import assert_same_bits, assert_same_fit

from kmeans_fast import fit, k_means

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

POINTS = np.random.default_rng(7).normal(size=(60_000, 4))
START = POINTS[:6]


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def points(client):
    return da.from_array(POINTS, (6000, -1))


def held_for_us(dask_worker):
    return [key for key in list(dask_worker.data) if "kmeans" in str(key)]


def assert_nothing_is_held(client):
    deadline = time.monotonic() + 10
    while any(client.run(held_for_us).values()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not any(client.run(held_for_us).values())


def test_a_cluster_gives_the_bits_of_memory_and_keeps_nothing(client, points):
    weights = np.random.default_rng(8).random(len(POINTS))
    points, kept = points.persist(), POINTS[:, 0] > -1
    options = {"metric": "cosine", "max_iterations": 4}
    found = fit(points[points[:, 0] > -1], 3, weights=da.from_array(weights[kept], 9000), **options)
    assert_nothing_is_held(client)
    assert_same_fit(found, fit(POINTS[kept], 3, weights=weights[kept], **options))
    assert_same_bits(points.compute(), POINTS)  # The user's own futures live on.


def test_only_sums_reach_the_caller_with_one_task_for_many_partitions(client, points, monkeypatch):
    gather, received = client.gather, []

    def noted(futures):
        received.append(messages := gather(futures))
        return messages

    monkeypatch.setattr(client, "gather", noted)
    assert_same_bits(k_means(points, START, 3), k_means(POINTS, START, 3))
    assert len(received) == 4
    for messages in received:
        assert len(messages) <= 3
        assert max(map(len, messages)) < 2000


def test_an_error_on_a_worker_is_the_usual_message(client):
    bad = POINTS.copy()
    bad[41_234, 2] = np.nan
    with pytest.raises(ValueError, match=r"^points\[41234\]\[2\] is NaN, but every") as kept:
        fit(da.from_array(bad, (6000, -1)), 3)
    assert_nothing_is_held(client)
    assert kept.tb is not None


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="signals the main thread")
def test_ctrl_c_frees_the_workers_though_the_traceback_lives(client, points):
    timer = threading.Timer(0.01, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))

    def progress(phase, done, total):
        if done == 2:
            assert any(client.run(held_for_us).values())
            timer.start()

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as kept:
            fit(points, START, progress=progress)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert_nothing_is_held(client)
    assert kept.tb is not None


def test_a_killed_worker_changes_no_bit(client, points):
    killed = []

    def progress(phase, done, total):
        if done == 4:
            held = client.run(held_for_us)
            busiest = max(held, key=lambda worker: len(held[worker]))
            assert any("assign" in str(key) for key in held[busiest])
            killed.append(client.run(os.getpid)[busiest])
            threading.Timer(0.01, os.kill, (killed[0], signal.SIGTERM)).start()

    found = fit(points, START, max_iterations=12, progress=progress)
    assert killed[0] not in client.run(os.getpid).values()
    assert_same_fit(found, fit(POINTS, START, max_iterations=12))
