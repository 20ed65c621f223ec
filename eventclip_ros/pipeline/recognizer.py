"""The second stage: a window in, with an RGB picture or without, and scores out."""

from collections import deque
from typing import NamedTuple

import numpy as np

from eventclip_ros.decision.scores import MAX_RESULTS, Ranking, Scores, rank
from eventclip_ros.frames.rgb.photo import usable_photos
from eventclip_ros.frames.view import Planes
from eventclip_ros.models.features import Features
from eventclip_ros.models.model import Model
from eventclip_ros.pipeline.evidence import Evidence
from eventclip_ros.pipeline.pacer import Pacer
from eventclip_ros.pipeline.window import Window
from eventclip_ros.recordings.recording import Picture
from eventclip_ros.spec.status import WindowerStatus

_PICTURES_S = 0.25
_CELL = 16
_SAME_LEVELS = 3


class _Photo(NamedTuple):
    stamp_ns: int
    """Of the result that it was last used for."""
    picture: Picture
    frame: Planes
    features: Features


class Recognizer:
    """Scores each window together with those just before it. Each frame is encoded once."""

    tracks = None
    threads = 1
    """How many a node is to run it on."""

    def __init__(
        self, model: Model, *, history_s: float, economise: bool = False, cache: bool = False
    ) -> None:
        """`cache` keeps features on disk, for a recording that may be replayed again."""
        self._cache = cache
        self._frame: Planes | None = None
        self._frame_id = ""
        self.model, self.framing, self.threshold = model, model.spec.framing, model.spec.threshold
        self.blinded = False
        """Whether the last picture was too dark or too smeared to use."""
        self._evidence = Evidence(model.spec, history_s if history_s >= 0 else None)
        self._last: tuple[Window, Features] | None = None
        # Only time bins show what is newest, and a history that was set counts each window.
        paces = economise and history_s < 0 and model.reconstruction and not self.framing.clip
        self._pacer, self._paces = Pacer(self.threshold), bool(paces)
        self._looks: Features | None = None
        self._ranking: Ranking = ()
        self._history_us = 1e6 * (history_s if history_s >= 0 else _PICTURES_S)
        self._photos: deque[_Photo] = deque(maxlen=model.spec.framing.max_windows)

    def recognize(self, window: Window, picture: Picture | None = None) -> Scores | None:
        """None for a window that was rendered for another model."""
        if window.framing != self.model.spec.framing.hash:
            return None
        before = self._photos[-1].features if self._photos else None
        rgb = self._see(picture, window.stamp_ns) if picture else None
        if not picture:
            self._photos.clear()
        if self._paces and not self._pacer.is_due(window):
            if before is (self._photos[-1].features if rgb else None):
                return self.repeat(window)
            return self._scores(window.stamp_ns, self._looks, rgb)
        if self._last and self._last[0].view.content() == window.view.content():
            features = self._last[1]
        elif self._cache:
            self._frame, features = None, self.model.features([window.view], cache=True)[0]
        else:
            frames = self.model.frames([window.view])
            self._frame = frames[0]
            features = self.model.encoder.encode([window.view], frames=frames)[0]
        self._last, self._frame_id = (window, features), window.frame_id
        self._looks = self._evidence.add(window, features)
        scores = self._scores(window.stamp_ns, self._looks, rgb)
        self._pacer.hear(window, scores.ranking)
        self._pacer.hear_scores(scores)
        return scores

    def repeat(self, window: Window) -> Scores:
        """The last result while the scene is the same, and else no confidence."""
        if not self._pacer.is_same_scene(window):
            self._pacer.clear()
            self._ranking = tuple((label, 0.0) for label, _ in self._ranking)
        self._pacer.hear_scores(
            scores := Scores(window.stamp_ns, self._frame_id, self._ranking, True)
        )
        return scores

    def recognize_still(self, picture: Picture, status: WindowerStatus | None = None) -> Scores:
        """From RGB alone, while there are no windows. The stamp must be on their clock."""
        self._evidence.clear()
        self._pacer.clear()
        rgb = self._see(picture, picture.stamp_ns)
        self._frame = self._photos[-1].frame if self._photos else np.zeros((1, 16, 16), np.uint8)
        return self._scores(picture.stamp_ns, None, rgb)

    def frame(self) -> Planes:
        """What the backbone saw last."""
        if self._frame is None:
            return self.model.frames(
                [self._last[0].view if self._last else self.model.encoder.blank()]
            )[0]
        return self._frame

    def _see(self, picture: Picture, stamp_ns: int) -> Features | None:
        """The features of this picture and those just before it, unless it shows nothing."""
        photos = self._photos
        if photos and photos[-1].picture.arrived_ns == picture.arrived_ns:
            photos.append(photos.pop()._replace(stamp_ns=stamp_ns))
        else:
            usable = usable_photos([picture.pixels()], self.model.backbone.size)
            self.blinded = not usable
            if not usable:
                photos.clear()
                return None
            (frame,) = usable
            if photos and _unchanged(photos[-1].frame, frame):
                frame, features = photos[-1].frame, photos[-1].features
            else:
                features = self.model.rgb.features([frame], cache=self._cache)[0]
            photos.append(_Photo(stamp_ns, picture, frame, features))
        while abs(stamp_ns - photos[0].stamp_ns) > 1000 * self._history_us:
            photos.popleft()
        return Features.stack([photo.features for photo in photos])

    def _scores(self, stamp_ns: int, features: Features | None, rgb: Features | None) -> Scores:
        ranking = rank(self.model.spec.labels, self.model.confidences(features, rgb), MAX_RESULTS)
        self._ranking = ranking
        return Scores(stamp_ns, self._frame_id, ranking)


def _unchanged(before: Planes, now: Planes) -> bool:
    """Whether no part of the frame differs by more than a camera's noise."""
    if before.shape != now.shape:
        return False
    side = now.shape[1] // _CELL * _CELL
    change = (now.astype(np.int16) - before)[:, :side, :side].reshape(
        -1, _CELL, side // _CELL, _CELL
    )
    return bool(np.abs(change).mean((1, 3)).max() <= _SAME_LEVELS)
