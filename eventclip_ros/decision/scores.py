"""Confidences by label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ranking = tuple[tuple[str, float], ...]
"""Labels with their confidences, best first."""

MAX_RESULTS = 100
"""A message holds the best labels only, so that its cost does not grow with the vocabulary."""


class Scores(NamedTuple):
    """What the model made of one window."""

    stamp_ns: int
    frame_id: str
    ranking: Ranking
    repeated: bool = False
    """Whether the model did not run for this window, since the scene is the same."""


def rank(
    labels: Sequence[str], confidences: NDArray[np.floating], most: int | None = None
) -> Ranking:
    order = np.argsort(-confidences, kind="stable")[:most]
    return tuple((labels[i], float(confidences[i])) for i in order)
