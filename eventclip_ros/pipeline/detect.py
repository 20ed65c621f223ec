"""The objects in view at the end of a recording."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eventclip_ros.events.events import Chunk
from eventclip_ros.frames.render import BRIEF_US
from eventclip_ros.frames.rgb.photo import usable_photos
from eventclip_ros.models.detection.detector import Detector, Scene
from eventclip_ros.pipeline.window import Window
from eventclip_ros.pipeline.windower import Windower
from eventclip_ros.recordings.pictures import pictures_within
from eventclip_ros.recordings.recording import Picture, Recording
from eventclip_ros.spec.settings import WindowerSettings
from eventclip_ros.spec.tracks import Track
from eventclip_ros.tracking.boxes import Boxes, as_boxes, clipped, overlaps
from eventclip_ros.tracking.sightings import confidences, promise
from eventclip_ros.tracking.tracker import without_doubles

MOST_NAMED = 6
MOST_BOXES = 100
# One answer has time for more than a robot's loop has.
_TRIES, RGB_TOKENS = 4, 432
_SAME_OBJECT = 0.5
_OLDEST_PICTURE_NS = 200_000_000
# Where RGB is usable, it sees more of an object than events do.
_EVENTS_BESIDE_RGB = 0.5


class Ending(NamedTuple):
    """A recording's last scenes, and the stage that can carry their boxes to its last event."""

    windower: Windower
    window: Window | None
    scenes: list[Scene]

    def carried(self, scene: Scene, boxes: Boxes) -> Boxes:
        if not (scene.view and self.window):
            return boxes
        return self.windower.follower.carried(boxes, self.window.t_middle_us)


def ending_in(
    chunks: Iterable[Chunk],
    detector: Detector,
    settings: WindowerSettings,
    pictures: Iterator[Picture] | None = None,
) -> Ending:
    """There must be a chunk."""
    windower, window = Windower(settings, detector.model.spec.framing.for_scenes()), None
    for last in chunks:
        for tick in windower.push(last):
            window = tick.window or window
    window, scenes, region = windower.last_window() or window, [], settings.region
    if window := window if window and window.epoch == windower.epoch else None:
        slow = window.t_last_us - window.t_first_us > BRIEF_US
        scenes.append(detector.scene_of(window.view, slow=slow, tries=_TRIES))
    for picture in deque(pictures_within(pictures, region, last.sensor), 1) if pictures else ():
        pixels = picture.pixels()
        if (
            picture.arrived_ns > last.end_ns - _OLDEST_PICTURE_NS
            and pixels.shape[1::-1] == windower.view[2:]
            and usable_photos([pixels], detector.model.backbone.size)
        ):
            scenes.append(detector.scene_in(pixels))
    return Ending(windower, window, scenes)


def ending_of(recording: Recording, detector: Detector, settings: WindowerSettings) -> Ending:
    pictures = recording.pictures() if detector.model.spec.fuses else None
    return ending_in(recording.chunks(), detector, settings, pictures)


def detect_at_end(ending: Ending, detector: Detector) -> list[Track]:
    """The best boxes, however faint, best first. One may have several labels, under one id."""
    labels, view = detector.model.spec.labels, ending.windower.view
    all_boxes, all_chances = [as_boxes([])], [np.empty((0, len(labels)))]
    for scene in ending.scenes:
        boxes, odds, _ = detector.sight(scene, *([] if scene.view else [RGB_TOKENS]))
        best = np.argsort(-promise(odds))[:MOST_NAMED].tolist()
        weight = _EVENTS_BESIDE_RGB if scene.view and len(ending.scenes) > 1 else 1.0
        for n, box in enumerate(boxes):
            namings = [detector.name(scene, box, cache=True)] if n in best else []
            all_chances.append(weight * confidences(odds[n], namings)[None])
        all_boxes.append(clipped(ending.carried(scene, boxes), view[2:]) + np.r_[view[:2], 0, 0])
    found = _best(np.concatenate(all_boxes), np.concatenate(all_chances), labels)
    return list(itertools.islice(found, MOST_BOXES))


def given_out(found: Sequence[Track], threshold: float) -> list[Track]:
    """Of those, each object with its best label, if that is confident enough."""
    best = {track.id: track for track in reversed(found)}
    return [
        track for track in without_doubles(list(best.values())) if track.confidence >= threshold
    ]


def _best(boxes: Boxes, chances: Boxes, labels: tuple[str, ...]) -> Iterator[Track]:
    same, kept = overlaps(boxes, boxes) > _SAME_OBJECT, np.zeros(chances.shape, bool)
    ids: dict[int, int] = {}
    for n, k in zip(*np.unravel_index(np.argsort(-chances, None), chances.shape), strict=True):
        if not kept[same[n], k].any():
            kept[n, k], (x, y, width, height) = True, boxes[n].tolist()
            own = ids.setdefault(n, next((ids[m] for m in ids if same[n, m]), len(ids) + 1))
            yield Track(own, labels[k], float(chances[n, k]), (x, y, width, height))
