"""A whole recording as one sample: the windows that stand for it."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from eventclip_ros.events.denoise import Denoiser
from eventclip_ros.events.events import Events
from eventclip_ros.events.runs import cut_runs
from eventclip_ros.events.spans import cut_spans
from eventclip_ros.frames.photo import usable_photos
from eventclip_ros.frames.render import Planes, render_views
from eventclip_ros.pipeline.windower import crop
from eventclip_ros.recordings.pictures import pictures_within, spread_pictures
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.errors import RecordingError
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.sensor import Box, Sensor
from eventclip_ros.spec.settings import WindowerSettings


class Cut(NamedTuple):
    """A recording's consecutive windows, and the rectangle around all its events."""

    windows: list[Events]
    box: Box
    sensor: Sensor
    flicker_removed: tuple[int, ...] = ()
    """During each window."""

    def planes(self, framing: Framing) -> list[Planes]:
        return [
            view
            for events in self.windows
            for view in render_views(events, self.sensor, framing, self.box)
        ]


def cut_sample(
    recording: Recording, framing: Framing, settings: WindowerSettings | None = None
) -> Cut:
    """There is always a window, though it is empty if the recording held only noise."""
    settings = settings or WindowerSettings()
    chunks = (crop(chunk, settings.region) for chunk in recording.chunks() if len(chunk.events))
    first = next(chunks)
    denoiser = Denoiser(first.sensor, support_us=settings.support_us) if framing.denoise else None

    seen = Box(0, 0, 1, 1)

    def parts() -> Iterator[Events]:
        nonlocal seen
        for chunk in itertools.chain([first], chunks):
            if chunk.sensor != first.sensor:
                raise RecordingError(
                    f"{recording.path} changes from {first.sensor} to {chunk.sensor}, "
                    "so it cannot be one sample"
                )
            seen = seen.union(chunk.events.box()) if framing.clip else seen
            yield denoiser.filter(chunk.events) if denoiser else chunk.events

    sensor = first.sensor
    if clip := framing.clip:
        windows = cut_spans(parts(), span_us=clip.frames * clip.slice_us, most=framing.max_windows)
        # A clip shows the whole view, of which noise tells more than a guess of the camera does.
        box, sensor = seen, Sensor(*seen[2:]) if recording.assumed_sensor else sensor
    else:
        count = settings.window_events(framing, first.sensor)
        windows, box = cut_runs(parts(), count=count, most=framing.max_windows)
    windows = windows or [Events.empty()]
    flicker = tuple(denoiser.flicker_during(events) if denoiser else 0 for events in windows)
    return Cut(windows, box, sensor, flicker)


def photos_of(recording: Recording, framing: Framing, region: Box | None = None) -> list[Planes]:
    """The RGB frames that stand for a recording, less those that show nothing."""
    if region:
        sensor, whole = next(recording.chunks()).sensor, recording.pictures
        recording = replace(recording, pictures=lambda: pictures_within(whole(), region, sensor))
    return usable_photos(spread_pictures(recording, framing.max_windows), framing.size)
