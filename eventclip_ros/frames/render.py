"""The one entry to every style of frame: a renderer for each, chosen by the framing."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.frames.action import render_action
from eventclip_ros.frames.bins import render_bins
from eventclip_ros.frames.clip import render_clip
from eventclip_ros.frames.focus import focus, tightened
from eventclip_ros.frames.histogram import render_histogram
from eventclip_ros.frames.paper import render_paper
from eventclip_ros.frames.relief import render_relief
from eventclip_ros.frames.view import View
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.sensor import Box, Sensor

_FEW_EVENTS = 20_000
BRIEF_US = 350_000
# A region gets this share of its side on each side, as far as it stays within so many pixels.
_MARGIN, _ROOMY_SIDE = 0.12, 112
_SMALL_PIXELS = 128 * 128


class Renderer:
    """The paper's styles, and the base of the others."""

    def __init__(self, framing: Framing) -> None:
        self.framing = framing

    def views(self, events: Events, sensor: Sensor, box: Box | None = None) -> list[View]:
        """The ways to show a window. `box` holds all events of a whole recording."""
        events, region = self._focus(events, sensor)
        views = self._views(events, region, sensor, box)
        if not self.framing.histogram:
            return views
        return [
            replace(view, histogram=render_histogram(events, region, *view.planes.shape[1:]))
            for view in views
        ]

    def _focus(self, events: Events, sensor: Sensor) -> tuple[Events, Box]:
        return events, Box(0, 0, *sensor)

    def _views(self, events: Events, region: Box, sensor: Sensor, box: Box | None) -> list[View]:
        own = events.box()
        box = own.union(box or own)
        if box.x + box.width > sensor.width or box.y + box.height > sensor.height:
            raise ValueError(f"events in {box} lie off a {sensor} sensor")
        return [View("frame", render_paper(events, sensor, box, self.framing), region, sensor)]


class ReliefRenderer(Renderer):
    def _views(self, events: Events, region: Box, sensor: Sensor, box: Box | None) -> list[View]:
        return [View("frame", render_relief(events, self.framing.size), region, sensor)]


class ClipRenderer(Renderer):
    def _views(self, events: Events, region: Box, sensor: Sensor, box: Box | None) -> list[View]:
        assert self.framing.clip
        return [View("clip", render_clip(events, sensor, self.framing.clip), region, sensor)]


class ActionRenderer(Renderer):
    def _views(self, events: Events, region: Box, sensor: Sensor, box: Box | None) -> list[View]:
        assert self.framing.clip
        return [render_action(events, sensor, self.framing.clip.frames)]


class SecondBinsRenderer(Renderer):
    """Time bins, and a relief too where that has more to say, as in folders of format 2.

    Few events that mostly go one way in each pixel come from a slight motion. Its direction is then
    unclear, and the reconstruction loses edges that a relief keeps.
    """

    small_share = 1 / 3
    """Of the frame's pixels. The reconstruction has time for four tries of a picture so small."""

    def _focus(self, events: Events, sensor: Sensor) -> tuple[Events, Box]:
        events, region = focus(events)
        return events, tightened(events, region)

    def _views(self, events: Events, region: Box, sensor: Sensor, box: Box | None) -> list[View]:
        views = [
            bins := View("bins", render_bins(events, region, self.framing.size), region, sensor)
        ]
        if len(events) < _FEW_EVENTS and self._is_slight(net := bins.planes.astype(np.int16) - 128):
            views.append(self._relief(events, bins, net))
        return views

    def _is_slight(self, net: NDArray[np.int16]) -> bool:
        for axis in (1, 2):  # A lone event goes one way by chance, so pixels count in fours.
            net = np.add.reduceat(net, np.arange(0, net.shape[axis], 2), axis)
        return _one_way_share(net) > 0.42

    def _relief(self, events: Events, bins: View, net: NDArray[np.int16]) -> View:
        planes = (net.sum(0, keepdims=True) + 128).clip(0, 255).astype(np.uint8)
        return replace(bins, kind="relief", planes=planes)


class BinsRenderer(SecondBinsRenderer):
    """Takes more care of an object that covers few pixels, whose outline is all there is."""

    def _views(self, events: Events, region: Box, sensor: Sensor, box: Box | None) -> list[View]:
        # With more time, a window fills, and its reconstruction is then better than any relief.
        if not len(events) or events.t_us[-1] - events.t_us[0] < BRIEF_US:
            return super()._views(events, region, sensor, box)
        side = max(region[2:])
        margin = max(min(round(_MARGIN * side), (_ROOMY_SIDE - side) // 2), 0)
        region = Box(region.x - margin, region.y - margin, *(n + 2 * margin for n in region[2:]))
        bins = render_bins(events, region, self.framing.size)
        return of_small_object(View("bins", bins, region, sensor))


class FirstBinsRenderer(SecondBinsRenderer):
    """The frames that the heads in folders of format 1 were trained on."""

    small_share = 1 / 4

    def _focus(self, events: Events, sensor: Sensor) -> tuple[Events, Box]:
        return focus(events)

    def _is_slight(self, net: NDArray[np.int16]) -> bool:
        return _one_way_share(net) > 0.45

    def _relief(self, events: Events, bins: View, net: NDArray[np.int16]) -> View:
        planes = render_relief(events.cropped(bins.region), self.framing.size)
        return replace(bins, kind="frame", planes=planes)


def of_small_object(bins: View) -> list[View]:
    """Its two views, or else the bins as they are."""
    if bins.region.width * bins.region.height > _SMALL_PIXELS:
        return [bins]
    return [replace(bins, kind="near"), replace(bins, kind="far")]


def renderer_for(framing: Framing) -> Renderer:
    if framing.clip:
        return ActionRenderer(framing) if framing.finds_actions else ClipRenderer(framing)
    if framing.style == "reconstruction":
        return bins_renderer_for(framing)
    return ReliefRenderer(framing) if framing.style == "relief" else Renderer(framing)


def bins_renderer_for(framing: Framing) -> SecondBinsRenderer:
    return {1: FirstBinsRenderer, 2: SecondBinsRenderer, 3: BinsRenderer}[framing.revision](framing)


def _one_way_share(net: NDArray[np.int16]) -> float:
    return float(np.abs(net.sum(0)).sum() / max(np.abs(net).sum(), 1))
