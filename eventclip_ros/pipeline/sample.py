"""A whole recording as one sample: the windows that stand for it."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from eventclip_ros.events.denoise import Denoiser
from eventclip_ros.events.events import Events
from eventclip_ros.frames.render import renderer_for
from eventclip_ros.frames.rgb.photo import usable_photos
from eventclip_ros.frames.view import Planes, View
from eventclip_ros.pipeline.slicers import slicer_for
from eventclip_ros.pipeline.windower import crop
from eventclip_ros.recordings.pictures import pictures_within, spread_pictures
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.sensor import Box, Sensor
from eventclip_ros.spec.settings import WindowerSettings
from eventclip_ros.support.errors import RecordingError


class Cut(NamedTuple):
    """A recording's consecutive windows, and the rectangle around all its events."""

    windows: list[Events]
    box: Box
    sensor: Sensor
    flicker_removed: tuple[int, ...] = ()
    """During each window."""

    def views(self, framing: Framing) -> list[View]:
        renderer = renderer_for(framing)
        return [view for own in self.windows for view in renderer.views(own, self.sensor, self.box)]


def cut_sample(
    recording: Recording, framing: Framing, settings: WindowerSettings | None = None
) -> Cut:
    """There is always a window, though it is empty if the recording held only noise."""
    settings = settings or WindowerSettings()
    chunks = (crop(chunk, settings.region) for chunk in recording.chunks() if len(chunk.events))
    first = next(chunks)
    denoiser = (
        Denoiser(first.sensor, support_us=settings.support_us(framing)) if framing.denoise else None
    )

    box: Box | None = None
    seen = Box(0, 0, 1, 1)  # With the noise.

    def parts() -> Iterator[Events]:
        nonlocal box, seen
        for chunk in itertools.chain([first], chunks):
            if chunk.sensor != first.sensor:
                raise RecordingError(
                    f"{recording.path} changes from {first.sensor} to {chunk.sensor}, "
                    "so it cannot be one sample"
                )
            events = denoiser.filter(chunk.events) if denoiser else chunk.events
            seen = seen.union(chunk.events.box()) if recording.assumed_sensor else seen
            if len(events):
                box = events.box().union(box) if box else events.box()
            yield events

    slicer = slicer_for(framing, settings, first.sensor)
    windows = slicer.slice_whole(parts()) or [Events.empty()]
    sensor = slicer.sensor_shown(Sensor(*seen[2:])) if recording.assumed_sensor else first.sensor
    flicker = tuple(denoiser.flicker_during(events) if denoiser else 0 for events in windows)
    return Cut(windows, box or Box(0, 0, 1, 1), sensor, flicker)


def clean_parts(recording: Recording, framing: Framing) -> tuple[Sensor, Iterator[Events]]:
    """Its sensor, and its events after the noise filter."""
    chunks = recording.chunks()
    sensor, parts = (
        (first := next(chunks)).sensor,
        (c.events for c in itertools.chain([first], chunks) if c.sensor == first.sensor),
    )
    denoiser = Denoiser(sensor, support_us=WindowerSettings().support_us(framing))
    return sensor, map(denoiser.filter, parts) if framing.denoise else parts


def photos_of(recording: Recording, framing: Framing, region: Box | None = None) -> list[Planes]:
    """The RGB frames that stand for a recording, less those that show nothing."""
    if region:
        sensor, whole = next(recording.chunks()).sensor, recording.pictures
        recording = replace(recording, pictures=lambda: pictures_within(whole(), region, sensor))
    return usable_photos(spread_pictures(recording, framing.max_windows), framing.size)
