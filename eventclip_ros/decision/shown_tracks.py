"""Which tracks are given out: one is harder to gain than to keep."""

from collections.abc import Iterable

from eventclip_ros.decision.scores import Ranking
from eventclip_ros.spec.tracks import Track


def shown(
    tracks: Iterable[Track], before: Iterable[Track], enter: float, leave: float
) -> list[Track]:
    """The most confident comes first."""
    kept = {track[:2] for track in before}
    enough = (t for t in tracks if t.confidence >= (leave if t[:2] in kept else enter))
    return sorted(enough, key=lambda track: -track.confidence)


def ranking_of(tracks: Iterable[Track]) -> Ranking:
    """Each label's most confident track, best first."""
    best: dict[str, float] = {}
    for track in sorted(tracks, key=lambda track: -track.confidence):
        best.setdefault(track.label, track.confidence)
    return tuple(best.items())
