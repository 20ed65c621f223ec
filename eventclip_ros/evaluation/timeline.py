"""What the nodes would say of a recording, and when, also as a video."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eventclip_ros.frames.overlay import as_image, draw_overlay, draw_tracks
from eventclip_ros.models.model import Model
from eventclip_ros.pipeline.replay import Replay, Span
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.sensor import Box
from eventclip_ros.spec.tracks import THRESHOLD, Track
from eventclip_ros.support.progress import progress

if TYPE_CHECKING:
    from eventclip_ros.models.detection.detector import Detector

_FRAME_HZ = 20


def replay_timeline(
    recording: Recording, model: Model, settings: RobotSettings, video: Path | None
) -> list[Span]:
    replay, frame = Replay(recording, model, settings), None
    threshold = settings.labeler.thresholds(model.spec.threshold)[0]
    with _writing(recording, video, settings.windower.rate_hz) as (add, report):
        for t_s, window, _, (state, label, ranking, reason) in replay:
            if add:
                frame = as_image(model.frames([window.view])[0]) if window else frame
                add(
                    t_s,
                    draw_overlay(
                        frame if ranking else None, state.value, label, ranking, reason, threshold
                    ),
                )
            report(t_s)
    return replay.spans


def tracked_frames(
    recording: Recording, detector: "Detector", settings: RobotSettings, video: Path | None
) -> Iterator[tuple[float, list[Track]]]:
    """The tracks, twenty times a second."""
    from eventclip_ros.pipeline.track import track_recording

    view = settings.windower.region or Box(0, 0, *next(recording.chunks()).sensor)
    threshold, number = settings.labeler.thresholds(THRESHOLD)[0], -1
    with _writing(recording, video, _FRAME_HZ) as (add, report):
        for t_s, tracks, decision, frame in track_recording(recording, detector, settings):
            if number < (number := int(t_s * _FRAME_HZ + 0.01)):
                if add:
                    boxes = draw_tracks(None if frame is None else as_image(frame), view, tracks)
                    add(t_s, draw_overlay(boxes, decision.state.value, *decision[1:], threshold))
                report(t_s)
                yield t_s, tracks


@contextmanager
def _writing(recording: Recording, video: Path | None, rate_hz: float) -> Iterator[tuple[Any, Any]]:
    """A function that adds a picture to the video, if there is one, and one that shows progress."""
    if video:
        from eventclip_ros.recordings.video import video_writer

    duration_s = sum(chunk.end_us - chunk.start_us for chunk in recording.chunks()) / 1e6
    with (
        video_writer(video, rate_hz) if video else nullcontext() as add,
        progress("Replaying", duration_s) as report,
    ):
        yield add, report
