"""What the nodes would say of a recording, and when, also as a video."""

from contextlib import nullcontext
from pathlib import Path

from eventclip_ros.frames.overlay import as_image, draw_overlay
from eventclip_ros.models.model import Model
from eventclip_ros.pipeline.replay import Replay, Span
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.support.progress import progress


def replay_timeline(
    recording: Recording, model: Model, settings: RobotSettings, video: Path | None
) -> list[Span]:
    if video:
        from eventclip_ros.recordings.video import video_writer

    replay, frame = Replay(recording, model, settings), None
    threshold = settings.labeler.thresholds(model.spec.threshold)[0]
    duration_s = sum(chunk.end_us - chunk.start_us for chunk in recording.chunks()) / 1e6
    with (
        video_writer(video, settings.windower.rate_hz) if video else nullcontext() as add,
        progress("Replaying", duration_s) as report,
    ):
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
