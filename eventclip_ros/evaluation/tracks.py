"""IDF1, on one recording with a CSV of tracks."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from eventclip_ros.evaluation.box_results import BoxResults, Compared, compare, matching
from eventclip_ros.models.detection.detector import Detector
from eventclip_ros.pipeline.track import Tracked, track_recording
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.sensor import Box
from eventclip_ros.spec.tracks import THRESHOLD, Track
from eventclip_ros.support.errors import RecordingError
from eventclip_ros.support.progress import progress

_PAST_THE_END_S = 0.1
_log = logging.getLogger(__name__)


def evaluate_tracks(
    recording: Recording,
    truths: Mapping[float, Sequence[Track]],
    detector: Detector,
    settings: RobotSettings,
) -> BoxResults:
    """At each of the file's times, the nearest boxes count."""
    results, pairs = BoxResults(settings.labeler.thresholds(THRESHOLD)[0]), []
    view = settings.windower.region or Box(0, 0, *next(recording.chunks()).sensor)
    with progress("Tracking", max(truths)) as report:
        for t_s, moment in _nearest(track_recording(recording, detector, settings), truths):
            pairs.append((moment.tracks, truths[t_s]))
            results.add(Compared(f"{t_s:.2f} s", moment.frame, view, *compare(*pairs[-1])))
            report(t_s)
    if not pairs:
        raise RecordingError(
            "no time of the tracks lies in the recording: give seconds from its start"
        )
    if len(pairs) < len(truths):
        _log.warning(
            "Not counted: %d times lie after the recording's end", len(truths) - len(pairs)
        )
    results.figures = {"idf1": idf1(pairs)}
    return results


def idf1(moments: Sequence[tuple[Sequence[Track], Sequence[Track]]]) -> float:
    """The share of found and true boxes that match, if an id is one object throughout."""
    matched: Counter[tuple[int, int]] = Counter()
    for found, truths in moments:
        matched.update((found[n].id, truths[m].id) for n, m in np.argwhere(matching(found, truths)))
    if not matched:
        return 0.0
    rows, columns = (np.unique(ids, return_inverse=True)[1] for ids in zip(*matched, strict=True))
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    table[rows, columns] = list(matched.values())
    boxes = sum(len(found) + len(truths) for found, truths in moments)
    return float(2 * table[linear_sum_assignment(table, True)].sum() / boxes)


def _nearest(
    moments: Iterable[Tracked], times_s: Iterable[float]
) -> Iterator[tuple[float, Tracked]]:
    waiting = iter(times_s)
    t_s = next(waiting, None)
    for moment, following in itertools.pairwise(itertools.chain(moments, [None])):
        assert moment
        until_s = (moment.t_s + following.t_s) / 2 if following else moment.t_s + _PAST_THE_END_S
        while t_s is not None and t_s <= until_s:
            yield t_s, moment
            t_s = next(waiting, None)
        if t_s is None:
            return
