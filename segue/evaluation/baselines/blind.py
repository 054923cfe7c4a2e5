"""Baselines that do not read the text."""

import random

from segue.evaluation.baselines.blocks import Task

# As in the M3Seg paper.
RANDOM_SHARE = 0.3


def nothing(task: Task) -> list[list[int]]:
    return [[] for _ in task.documents]


def at_random(task: Task) -> list[list[int]]:
    rng = random.Random(0)
    return [
        [offset for offset in document.offsets()[1:-1] if rng.random() < RANDOM_SHARE]
        for document in task.documents
    ]


def evenly(task: Task) -> list[list[int]]:
    found = []
    for document in task.documents:
        offsets, segments = document.offsets(), task.expected(document) + 1
        found.append([offsets[len(document.lines) * number // segments] for number in range(1, segments)])
    return found
