"""The second stage with detection on: a window of the whole view in, and tracks out."""

import functools
import itertools
from dataclasses import replace

import numpy as np

from eventclip_ros.decision.box_calibration import TRACKED
from eventclip_ros.decision.calibration import Floats
from eventclip_ros.decision.scores import Scores
from eventclip_ros.decision.shown_tracks import ranking_of
from eventclip_ros.frames.render import BRIEF_US
from eventclip_ros.frames.rgb.photo import usable_photos
from eventclip_ros.frames.view import Planes
from eventclip_ros.models.detection.detector import Detector, Scene
from eventclip_ros.pipeline.window import Window
from eventclip_ros.recordings.recording import Picture
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.status import WindowerStatus
from eventclip_ros.spec.tracks import THRESHOLD, Rectangle, Tracks
from eventclip_ros.tracking.boxes import Boxes, areas, sums_within
from eventclip_ros.tracking.tracker import Tracker

# No id is given twice, also when the labels change.
_IDS = itertools.count(1)


def scene_of_window(window: Window, detector: Detector) -> Scene:
    slow = window.t_last_us - window.t_first_us > BRIEF_US
    return replace(detector.scene_of(window.view, slow=slow), calibration=TRACKED)


class SceneRecognizer:
    """Where pictures share the sensor's pixels, they take turns with the events."""

    threshold, threads = THRESHOLD, 1

    def __init__(self, detector: Detector, *, cache: bool = False, live: bool = False) -> None:
        self.detector, self.model, self._cache = detector, detector.model, cache
        self.framing = self.model.spec.framing.for_scenes()
        self.blinded = False
        self.tracks = Tracks()
        """The last result."""
        self._tracker = Tracker(self.model.spec.labels, _IDS if live else None)
        self._scene: Scene | None = None
        self._frame_id = ""

    def recognize(self, window: Window, picture: Picture | None = None) -> Scores | None:
        if window.framing != self.framing.hash:
            return None
        self._frame_id, view = window.frame_id, window.view
        turn = picture and self._scene and self._scene.view
        if not (scene := self._photo(picture, view.sensor) if picture and turn else None):
            scene = scene_of_window(window, self.detector)
        t_us = window.t_middle_us if scene.view else window.t_last_us
        followed = {id_: (then if scene.view else last) for id_, then, last in window.followed}
        return self._update(scene, window.epoch, t_us, window.stamp_ns, followed)

    def repeat(self, window: Window) -> None:
        """The windower keeps the boxes up to date without a result."""

    def recognize_still(self, picture: Picture, status: WindowerStatus) -> Scores:
        """From RGB alone, which finds what has never moved."""
        sensor = Sensor(*status.region[2:]) if status.region else status.sensor
        if not (scene := self._photo(picture, sensor)):
            return Scores(picture.stamp_ns, self._frame_id, ranking_of(self.tracks.tracks))
        return self._update(scene, status.epoch, None, picture.stamp_ns, {})

    def frame(self) -> Planes:
        """The whole view, in grey where the detector did not look."""
        return self._scene.whole() if self._scene else np.zeros((1, 16, 16), np.uint8)

    def _photo(self, picture: Picture, sensor: Sensor | None) -> Scene | None:
        pixels = picture.pixels()
        if pixels.shape[1::-1] != sensor:
            return None
        self.blinded = not usable_photos([pixels], self.model.backbone.size)
        return None if self.blinded else self.detector.scene_in(pixels)

    def _update(
        self,
        scene: Scene,
        epoch: int,
        t_us: int | None,
        stamp_ns: int,
        followed: dict[int, Rectangle],
    ) -> Scores:
        if epoch != self.tracks.epoch:
            self._tracker.clear()
        activity = scene.activity()

        def seen(boxes: Boxes, covers: Boxes) -> Floats:
            free = activity.copy()
            for x, y, width, height in scene.in_pixels(covers).round().astype(int):
                free[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)] = False
            inside = scene.in_pixels(boxes)
            return sums_within(free, inside) / areas(inside).clip(1)

        name = functools.partial(self.detector.name, scene, cache=self._cache)
        size = scene.view.sensor if scene.view else scene.region[2:]
        tracks = self._tracker.update(self.detector.sight(scene), followed, size, seen, name)
        self._scene, self.tracks = scene, Tracks(epoch=epoch, tracks=tuple(tracks), t_us=t_us)
        return Scores(stamp_ns, self._frame_id, ranking_of(tracks))
