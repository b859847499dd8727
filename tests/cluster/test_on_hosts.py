"""A standalone Spark whose workers are separate hosts."""

import json
import time
from threading import Thread

import numpy as np
import pytest
from hosts import DRIVER, counters, shell
from outlierbench import LOF
from outlierbench.detectors.exchange import stages
from outlierbench.engines import SparkEngine
from outlierbench.shards import NpyParts
from reference import assert_same
from trials.standalone import standalone_spark


@pytest.fixture
def master(hosts, shared):
    with standalone_spark(shared, [host.launcher for host in hosts[:2]], DRIVER, "") as (
        address,
        _,
    ):
        yield address


def test_the_recorded_bytes_are_those_that_the_links_carried(hosts, master, shared):
    X = np.random.default_rng(0).normal(size=(300_000, 4))
    np.save("rows.npy", X)
    workers = hosts[:2]

    def between_workers():
        return sum(counters(host.link)["rx"] for host in workers) - counters("bridge")["rx"]

    for host in workers:
        host.run("tc qdisc add dev eth0 root tbf rate 100mbit burst 256kb latency 200ms")
    try:
        # Several keys for each host, and no preference for their last one, make state travel too.
        anywhere = {"spark.shuffle.reduceLocality.enabled": "false"}
        with SparkEngine(2, master, config=anywhere) as engine:
            engine.task_bytes = 1 << 25
            before = between_workers()
            found = LOF(engine=engine).fit(NpyParts([shared / "rows.npy"]))
            carried = between_workers() - before
        limits = [json.loads(host.run("tc -json -stats qdisc show dev eth0")) for host in workers]
    finally:
        for host in workers:
            host.run("tc qdisc delete dev eth0 root")
    fetched, sent, state = (
        sum(getattr(task, f"bytes_{kind}") for task in found.tasks_)
        for kind in ("fetched", "sent", "carried")
    )
    print(f"Links {carried:,}; recorded as fetched {fetched:,}, sent {sent:,}, state {state:,}")
    assert all(limit["overlimits"] for [limit] in limits)
    assert fetched <= carried < 1.1 * fetched  # Spark's rows and TCP's packets have headers
    assert 0 < fetched < sent + state
    assert_same(found.scores_, LOF().fit(X).scores_)


def test_a_worker_that_is_cut_off_changes_no_result(hosts, master, shared, monkeypatch):
    X = np.random.default_rng(0).normal(size=(20_000, 3))
    expected = LOF().fit(X).scores_
    reached, cut, original = shared / "reached", shared / "cut", stages.return_results

    def held_up(most_copies, task):
        """Late in the job, when both workers hold state."""
        reached.touch()
        while not cut.exists():
            time.sleep(0.1)
        original(most_copies, task)

    def cut_off():
        while not reached.exists():
            time.sleep(0.1)
        shell(f"ip link set dev {hosts[0].link} down")
        cut.touch()

    monkeypatch.setattr(stages, "return_results", held_up)
    monkeypatch.setattr(stages, "_INTERIOR_ROW_BYTES", 1 << 30)  # or the master would finish alone
    # By default, Spark would wait two minutes for the silent host.
    config = {"spark.network.timeout": "20s", "spark.network.timeoutInterval": "2s"}
    config |= {"spark.executor.heartbeatInterval": "2s", "spark.shuffle.io.maxRetries": "0"}
    try:
        with SparkEngine(2, master, config=config) as engine:
            Thread(target=cut_off, daemon=True).start()
            found = LOF(engine=engine).fit(X)
    finally:
        shell(f"ip link set dev {hosts[0].link} up")

    def hosts_of(stage):
        return {task.node.split(":")[0] for task in found.tasks_ if task.stage == stage}

    assert hosts_of("search") == {"n1", "n2"}
    assert hosts_of("held_up") == {"n2"}
    assert_same(found.scores_, expected)
