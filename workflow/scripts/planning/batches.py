"""Groups trials into batches, each of which is one job, because a job takes seconds to start."""

import json
import math
import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from planning.fingerprints import fingerprint
from planning.trial_plan import Trial

_SEED_NAMES = "seed", "random_state"


@dataclass
class Batch:
    """The trials of each group run the same code with the same parameters, seeds aside."""

    groups: list[list[Trial]]

    @property
    def trials(self) -> list[Trial]:
        return list(chain.from_iterable(self.groups))

    @property
    def runs_alone(self) -> bool:
        return self.groups[0][0].runs_alone


def batches_of(trials: Iterable[Trial]) -> dict[str, Batch]:
    """They do not depend on what has been measured, so a cluster's nodes plan the same ones."""
    batches = []
    for similar in _grouped(trials, _what_a_batch_shares):
        # Fewer batches would leave cores idle, and more would spend their time starting.
        size = max(12, math.ceil(1.5 * math.sqrt(len(similar))))
        size = len(similar) if similar[0].runs_alone else size
        batches.append(Batch([]))
        groups = _grouped(similar, _what_a_worker_shares)
        if similar[0].runs_alone:
            _shuffle(groups)
        for group in groups:
            for piece in _pieces(group, size):
                if batches[-1].groups and len(batches[-1].trials) + len(piece) > size:
                    batches.append(Batch([]))
                batches[-1].groups.append(piece)
    return {fingerprint([trial.name for trial in batch.trials]): batch for batch in batches}


def _grouped(trials: Iterable[Trial], key: Callable[[Trial], Hashable]) -> list[list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return list(groups.values())


def _shuffle(groups: list[list[Trial]]) -> None:
    """A trial's time depends on what ran before it, so each replicate has an order of its own.

    With one order for all, that would pass for an effect of the settings.
    """
    generator = random.Random(repr(_replicate(groups[0][0])))
    generator.shuffle(groups)
    for group in groups:
        generator.shuffle(group)


def _replicate(trial: Trial) -> tuple[int, int]:
    return trial.sample or 0, trial.spec["repeat"]


def _what_a_batch_shares(trial: Trial) -> Hashable:
    if trial.has_own_job:
        return trial.name
    # Timings that are compared are then close in time, and replicates share no parent process.
    replicate = _replicate(trial) if trial.runs_alone else None
    # By paper, so that a paper's target runs none of another's trials.
    return trial.spec["measure"], frozenset(trial.papers), replicate


def _what_a_worker_shares(trial: Trial) -> Hashable:
    spec = trial.spec
    varying = [*_SEED_NAMES, "k"] if spec["shares_search"] else _SEED_NAMES
    params = {name: value for name, value in spec["params"].items() if name not in varying}
    protocol = spec["protocol"] and spec["protocol"]["name"]
    return json.dumps([spec["class"], spec["file"], spec["engine"], params, protocol])


def _pieces(group: list[Trial], size: int) -> Iterator[list[Trial]]:
    """A dataset's trials stay together, smallest first, so that larger ones can be skipped."""
    piece: list[Trial] = []
    count = math.ceil(len(group) / size)
    for same_dataset in _grouped(group, lambda trial: trial.dataset):
        if len(piece) >= len(group) / count:
            yield piece
            piece = []
        piece += sorted(same_dataset, key=lambda trial: trial.rows)
    yield piece
