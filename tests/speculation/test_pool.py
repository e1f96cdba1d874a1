import multiprocessing
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from spectre import _core
from spectre.engine.tuning import tuned
from tests.speculation.support import shipped

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs Linux")


@pytest.fixture(scope="module")
def run(quotes):
    query, table = shipped("q5", q=40), quotes[:40_000]
    expected = query.run(table, strategy="sequential")

    def speculate(workers=3):
        with tuned(oversubscribe=True):
            return query.run(table, strategy="speculative", workers=workers) == expected

    return speculate


def threads():
    return set(map(int, os.listdir("/proc/self/task")))


def in_child(work):
    """Whether `work` is true in a forked copy of this process."""
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(not work()))
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode == 0


forks = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@forks
def test_it_survives_fork(run):
    assert run()
    assert in_child(run)
    assert run()


def test_python_threads_share_it(run):
    with ThreadPoolExecutor(4) as callers:
        assert all(callers.map(run, [2, 3, 4] * 6))


@forks
def test_threads_last_across_calls_and_sleep_between(run):
    def check():
        before = threads()
        run()
        pool = threads() - before
        run()

        def states():
            return {Path(f"/proc/self/task/{t}/stat").read_text().rsplit(") ")[-1][0] for t in pool}

        while states() != {"S"}:
            time.sleep(0.01)
        return len(pool) >= 2 and threads() - before == pool

    assert in_child(check)


@forks
def test_workers_stay_inside_the_affinity_mask(run):
    def check():
        mask = {max(os.sched_getaffinity(0))}
        run()
        os.sched_setaffinity(0, mask)
        before = threads()
        run(8)
        masks = [os.sched_getaffinity(thread) for thread in threads() - before]
        return _core.usable_cores() == 1 and masks and all(each == mask for each in masks)

    assert in_child(check)


def test_the_caller_gets_its_mask_back(run):
    mask = os.sched_getaffinity(0)
    assert run()
    assert os.sched_getaffinity(0) == mask


@pytest.mark.parametrize(
    ("group", "files", "cores"),
    [
        ("0::/pod/task", {"pod/cpu.max": "50000 100000", "pod/task/cpu.max": "max 100000"}, 1),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 1024),
        (
            "3:cpu,cpuacct:/",
            {"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"},
            1,
        ),
        (
            "3:cpu,cpuacct:/",
            {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"},
            1024,
        ),
        (
            "3:cpu,cpuacct:/",
            {"cpu,cpuacct/cpu.cfs_quota_us": "100000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            1,
        ),
    ],
)
def test_a_containers_quota_caps_the_workers(tmp_path, group, files, cores):
    contents = {"proc/self/cgroup": group, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _core.usable_cores(str(tmp_path)) == min(cores, len(os.sched_getaffinity(0)))
