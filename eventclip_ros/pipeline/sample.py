"""A whole recording as one sample: the frames that stand for it."""

import itertools
from collections.abc import Iterator

from eventclip_ros.events.events import Events
from eventclip_ros.events.runs import cut_runs
from eventclip_ros.frames.render import Planes, render
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.errors import RecordingError
from eventclip_ros.spec.framing import Framing


def sample_planes(recording: Recording, framing: Framing) -> list[Planes]:
    """The planes of the recording's consecutive windows."""
    chunks = (chunk for chunk in recording.chunks() if len(chunk.events))
    first = next(chunks)

    def parts() -> Iterator[Events]:
        for chunk in itertools.chain([first], chunks):
            if chunk.sensor != first.sensor:
                raise RecordingError(
                    f"{recording.path} changes from {first.sensor} to {chunk.sensor}, "
                    "so it cannot be one sample"
                )
            yield chunk.events

    count = framing.events_per_window(first.sensor)
    windows, box = cut_runs(parts(), count=count, most=framing.max_windows)
    return [render(events, first.sensor, framing, box) for events in windows]
