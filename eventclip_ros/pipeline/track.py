"""What the nodes would publish as detections of a recording, and when."""

from collections.abc import Iterator
from typing import NamedTuple

from eventclip_ros.frames.view import Planes
from eventclip_ros.models.detection.detector import Detector
from eventclip_ros.pipeline.labeler import Decision
from eventclip_ros.pipeline.replay import Replay
from eventclip_ros.pipeline.scene_recognizer import SceneRecognizer
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.tracks import Track


class Tracked(NamedTuple):
    """One moment, with what the detector saw last."""

    t_s: float
    tracks: list[Track]
    decision: Decision
    frame: Planes | None


def track_recording(
    recording: Recording, detector: Detector, settings: RobotSettings
) -> Iterator[Tracked]:
    """Sixty times a second."""
    stage = SceneRecognizer(detector, cache=True)
    replay, frame = Replay(recording, detector.model, settings, stage), None

    def gathered() -> Iterator[Tracked]:
        while replay.sights:
            yield Tracked(*replay.sights.popleft(), frame)

    for step in replay:
        yield from gathered()
        frame = stage.frame() if step.scores else frame
    yield from gathered()
