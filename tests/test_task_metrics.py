"""Work, traffic and balance, from task records."""

import numpy as np
import pytest
from outlierbench.engines import LocalEngine, first_distribution
from task_metrics import from_tasks


def task(stage, key, start, end, rows=0, **more):
    node = "master" if key < 0 else str(key % 2)
    times = {"start": start, "end": end, "cpu": end - start}
    sent = {"rows_sent": rows, "bytes_sent": 1000 * rows}
    flags = {"distances": 10, "overran": False, "first_distribution": False}
    return {"stage": stage, "key": key, "node": node} | times | sent | flags | more


TASKS = [
    task("spread", -1, 0, 1, rows=100),
    task("spread", 0, 1, 9, rows=40, first_distribution=True),
    task("spread", 1, 1, 30, rows=30, first_distribution=True),
    task("work", -1, 30, 30, rows=2),
    task("work", 0, 30, 31, rows=5, overran=True),
    task("work", 1, 30, 40, rows=7),
    task("work", 2, 31, 34),
    task("finish", 0, 40, 41, rows=1),
    task("master", -1, 41, 90),
]


def test_traffic_and_idleness_are_counted_after_the_first_distribution():
    assert from_tasks(TASKS) == {
        "distances": 90,
        "rows_sent": 2 + 5 + 7 + 1,
        "bytes_sent": 15_000,
        "megabytes_moved": (40 + 30 + 5 + 7 + 1) / 1000,
        "overruns": 1,
        "idle_share": pytest.approx(1 - 4 / 10),
    }


def test_without_a_first_distribution_all_traffic_counts():
    unmarked = [each | {"first_distribution": False, "stage": "distribute"} for each in TASKS]
    assert from_tasks(unmarked)["rows_sent"] == 185
    assert from_tasks([]) == {}


def test_the_first_distribution_may_have_any_name():
    @first_distribution
    def hand_out(task):
        task.send(1, rows=task.inbox[0].rows)

    with LocalEngine(2).job() as job:
        job.send(0, rows=np.ones((50, 1)))
        job.run(hand_out, lambda task: task.send(0, rows=task.inbox[0].rows[:3]))
    assert from_tasks([vars(record) for record in job.records])["rows_sent"] == 3
