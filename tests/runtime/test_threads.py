"""The default number of threads. A folder stands in for /proc and the cgroup file system."""

import os
import sys

import pytest
from checks import run_python

from kmeans_fast._runtime import cgroups
from kmeans_fast._runtime import threads as _threads
from kmeans_fast._runtime.memory import could_hold
from kmeans_fast._runtime.threads import usable_threads

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="affinity and cgroups are Linux's")

CORES = 16


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine of CORES cores, and a function that gives it cgroups."""
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(CORES)))
    monkeypatch.setattr(_threads, "_openmp_limit", None)

    def configure(groups, files, root="/"):
        (tmp_path / "cgroup").write_text(groups)
        (tmp_path / "mountinfo").write_text(
            "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
            f"30 22 0:26 {root} {tmp_path}/v2 rw shared:4 - cgroup2 cgroup2 rw\n"
            f"31 22 0:27 {root} {tmp_path}/memory rw - cgroup cgroup rw,memory\n"
            f"32 22 0:28 {root} {tmp_path}/v1 rw - cgroup cgroup rw,cpu,cpuacct\n"
        )
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    return configure


def test_the_real_affinity_mask_is_obeyed():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert usable_threads() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_without_cgroups_every_core_is_used(machine):
    assert usable_threads() == CORES


def test_other_systems_use_the_count_of_cores(machine, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 6)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        threads = usable_threads()
    assert threads == 6


@pytest.mark.parametrize(
    ("value", "expected"),
    [("3", 3), ("4,2", 4), (" 5 ", 5), ("99", CORES)]
    + [(ignored, CORES) for ignored in ("", "0", "-2", "many", "1.5")],
)
def test_omp_num_threads_is_an_upper_limit(machine, monkeypatch, value, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    _threads._read_openmp_limit()
    assert usable_threads() == expected


def test_omp_num_threads_counts_as_it_was_at_import_or_at_a_fork():
    printed = run_python(
        """
        import os
        os.sched_getaffinity = lambda _: range(8)
        from kmeans_fast._runtime import threads
        threads.core_limits = list
        os.environ["OMP_NUM_THREADS"] = "1"
        print(threads.usable_threads(), flush=True)
        if os.fork() == 0:
            print(threads.usable_threads(), flush=True)
            os._exit(0)
        os.wait()
        """,
        OMP_NUM_THREADS="5",
    )
    assert printed.split() == ["5", "1"]


def test_a_local_cluster_limits_its_workers_and_not_their_parent():
    pytest.importorskip("distributed")
    printed = run_python(
        """
        import os
        from distributed import Client
        from kmeans_fast._runtime.threads import usable_threads
        before = usable_threads()
        with Client(
            n_workers=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as client:
            print(os.environ["OMP_NUM_THREADS"], client.submit(usable_threads).result())
            print(usable_threads() == before)
        print(usable_threads() == before)
        """
    )
    assert printed.split() == ["1", "1", "True", "True"]


def test_a_joblib_worker_takes_its_share():
    pytest.importorskip("joblib")
    printed = run_python(
        """
        import joblib
        from kmeans_fast._runtime.threads import usable_threads
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            print(*joblib.Parallel(2)([joblib.delayed(usable_threads)()]))
        """
    )
    assert printed == "1"


@pytest.mark.parametrize(
    ("quota", "expected"),
    [("200000", 2), ("250000", 3), ("10000", 1), ("max", CORES), ("6400000", CORES)],
)
def test_a_cgroup_v2_quota_is_rounded_up_to_cores(machine, quota, expected):
    machine("0::/\n", {"v2/cpu.max": f"{quota} 100000"})
    assert usable_threads() == expected


@pytest.mark.parametrize(("quota", "expected"), [("150000", 3), ("-1", CORES)])
def test_a_cgroup_v1_quota_is_obeyed(machine, quota, expected):
    files = {"v1/job/cpu.cfs_quota_us": quota, "v1/job/cpu.cfs_period_us": "50000"}
    machine("4:cpu,cpuacct:/job\n3:cpuset:/other\n0::/\n", files)
    assert usable_threads() == expected


def test_the_tightest_of_nested_groups_counts(machine):
    quotas = {"a": "800000", "a/b": "300000", "a/b/c": "max", "a/sibling": "100000"}
    machine("0::/a/b/c\n", {f"v2/{g}/cpu.max": f"{quota} 100000" for g, quota in quotas.items()})
    assert usable_threads() == 3


def test_a_group_is_found_when_only_part_of_the_hierarchy_is_mounted(machine):
    files = {"v2/cpu.max": "500000 100000", "v2/inner/cpu.max": "200000 100000"}
    machine("0::/containers/one/inner\n", files, root="/containers/one")
    assert usable_threads() == 2


def test_a_changed_quota_is_noticed(machine):
    for cores in (2, 5):
        machine("0::/\n", {"v2/cpu.max": f"{cores}00000 100000"})
        assert usable_threads() == cores


@pytest.mark.parametrize(
    ("groups", "limited", "free", "no_limit"),
    [
        ("0::/slurm/job/step\n", "v2/slurm/job/memory.max", "v2/slurm/job/step/memory.max", "max"),
        (
            "4:memory:/slurm/job\n3:cpu:/\n",
            "memory/slurm/job/memory.limit_in_bytes",
            "memory/memory.limit_in_bytes",
            str(2**63 - 4096),
        ),
    ],
)
def test_the_memory_limit_of_a_nested_cgroup_is_obeyed(machine, groups, limited, free, no_limit):
    machine(groups, {limited: "100000000", free: no_limit})
    assert could_hold(99_000_000)
    assert not could_hold(101_000_000)
