"""The object that is being shown, without what lies around it."""

import numpy as np

from eventclip_ros.events.events import Chunk
from eventclip_ros.frames.scene import CROP_MARGIN
from eventclip_ros.models.detection.detector import Detector
from eventclip_ros.pipeline.detect import ending_in
from eventclip_ros.spec.settings import WindowerSettings
from eventclip_ros.tracking.boxes import areas
from eventclip_ros.tracking.sightings import ANY_OBJECT

# People hold a thing in the middle of the view. In log-odds, for a box in its corner.
_CORNER_COST = 4.0
# A box that fills the view is the table or the wall.
_MOST_SHARE = 0.7


def isolated(shot: Chunk, detector: Detector) -> Chunk:
    """The events along the path of the likeliest object's box, or all if there is none."""
    ending = ending_in([shot], detector, WindowerSettings())
    if not ending.scenes:
        return shot
    boxes, odds, _ = detector.sight(scene := ending.scenes[0])
    size = np.array(shot.sensor)
    away = np.linalg.norm((2 * boxes[:, :2] + boxes[:, 2:]) / size - 1, axis=1) / np.sqrt(2)
    fits = areas(boxes) < _MOST_SHARE * size.prod()
    if not fits.any():
        return shot
    box = boxes[np.where(fits, odds[:, ANY_OBJECT, 0] - _CORNER_COST * away, -np.inf).argmax()]
    assert ending.window
    events, middle_us = shot.events, ending.window.t_middle_us
    velocity = (ending.carried(scene, box[None])[0] - box)[:2] / max(shot.end_us - middle_us, 1)
    places = np.c_[events.x, events.y] - np.outer(events.t_us - middle_us, velocity)
    inside = np.abs((places - box[:2]) / box[2:] - 0.5).max(1) <= 0.5 + CROP_MARGIN
    return shot.with_events(events[inside]) if inside.any() else shot
