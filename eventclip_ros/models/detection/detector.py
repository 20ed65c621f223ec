"""Proposes boxes in a picture, and has the classifier name their crops."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.nn.functional import normalize

from eventclip_ros.decision.box_calibration import EVENTS, RGB, BoxCalibration, Cues
from eventclip_ros.decision.calibration import Floats
from eventclip_ros.frames.rgb.photo import brightened, render_photo
from eventclip_ros.frames.scene import crop_of, slices_of
from eventclip_ros.frames.view import Planes, View
from eventclip_ros.models.detection.owl import MOST_GRID, Owl
from eventclip_ros.models.encoders.reconstruction import SCENES, Reconstruction, shipped_weights
from eventclip_ros.models.features import Features
from eventclip_ros.models.model import Model
from eventclip_ros.spec.background import THINGS
from eventclip_ros.spec.labels import CATCH_ALLS, as_words
from eventclip_ros.spec.sensor import Box
from eventclip_ros.support.errors import ModelError
from eventclip_ros.tracking.boxes import Boxes, areas, merged, sums_within
from eventclip_ros.tracking.sightings import ANY_OBJECT, NEVER, Naming, Sightings

_PROMPT = "a photo of a {}"
_TOKENS = 192
# With fewer tokens a small picture is enlarged less, and its objects have the size they should.
_LEAST_PIXELS_PER_TOKEN = 13
_MOST_BOXES = 40
_SAME_BOX = 0.55
# The reconstruction invents shapes where nothing happened. This share of a box must have events.
_LEAST_ACTIVE = 0.05


@dataclass(frozen=True, eq=False)
class Scene:
    """A picture [1 or 3, H, W] of a region, and the time bins that it was made from, if any."""

    picture: Planes
    region: Box
    view: View | None = None
    slow: bool = False
    """Whether its events took long to come."""

    calibration: BoxCalibration = RGB

    def in_pixels(self, boxes: Boxes) -> Boxes:
        """From the sensor's to the picture's."""
        scale = np.array(self.picture.shape[:0:-1]) / self.region[2:]
        return (boxes - (*self.region[:2], 0, 0)) * np.tile(scale, 2)

    def whole(self) -> Planes:
        """On grey, in the proportions of the sensor."""
        if not self.view or self.region[2:] == self.view.sensor:
            return self.picture
        page = Image.new("L", self.view.sensor, 128)
        page.paste(Image.fromarray(self.picture[0]).resize(self.region[2:]), self.region[:2])
        return np.asarray(page.reduce(2))[None]

    def activity(self) -> NDArray[np.bool_]:
        """Where it shows anything. A photograph does everywhere."""
        if not self.view:
            return np.ones(self.picture.shape[1:], bool)
        return np.asarray((self.view.planes != 128).any(0))


class Proposals(NamedTuple):
    """Before calibration."""

    boxes: Boxes
    cues: Cues
    looks: Floats


class Detector:
    """For one model's labels."""

    def __init__(self, model: Model, owl: Owl) -> None:
        spec = model.spec
        self.model, self.owl = model, owl
        self._reconstruction = Reconstruction(shipped_weights(SCENES), owl.runtime, spec.framing)
        wordings = [spec.wordings(label) for label in spec.labels]
        phrases = [*THINGS, *(as_words(phrase) for own in wordings for phrase in own)]
        texts = owl.encode_texts([_PROMPT.format(phrase) for phrase in phrases])
        self._things, *own = texts.split([len(THINGS), *map(len, wordings)])
        self._queries = normalize(torch.stack([x.mean(0) for x in own]), dim=1)
        meaningless = {*spec.by_look_only, *CATCH_ALLS}
        self._muted = [k for k, x in enumerate(spec.labels) if meaningless & {x, x.lower()}]

    @staticmethod
    def check(model: Model) -> None:
        framing = model.spec.framing
        if not model.reconstruction or framing.clip or framing.histogram:
            raise ModelError(
                "detect: boxes need a model of objects on reconstructions, such as default, fast "
                "or one that was taught, and no ensemble"
            )

    def warm_up(self) -> None:
        self.sight(self.scene_of(self.model.encoder.blank(), slow=False))

    def scene_of(self, view: View, *, slow: bool, tries: int = 1) -> Scene:
        picture = self._reconstruction.picture(view, tries)
        return Scene(
            (255 * picture.clamp(0, 1)).round().byte().numpy(), view.region, view, slow, EVENTS
        )

    @staticmethod
    def scene_in(pixels: NDArray[np.generic]) -> Scene:
        return Scene(brightened(pixels), Box(0, 0, *pixels.shape[1::-1]))

    def propose(self, scene: Scene, tokens: int = _TOKENS) -> Proposals:
        height, width = scene.picture.shape[1:]
        side = max(math.sqrt(width * height / tokens), _LEAST_PIXELS_PER_TOKEN)
        grid = (min(max(round(length / side), 2), MOST_GRID) for length in (width, height))
        found = self.owl.tokens(torch.tensor(scene.picture), *grid)
        own, things = found.logits(self._queries), found.logits(self._things)
        own[:, self._muted] = NEVER
        logits = torch.cat([own, things.amax(1, keepdim=True)], 1).double().numpy()
        shares = found.corners.double().numpy()
        shares[:, 2:] -= shares[:, :2]
        boxes = shares * np.tile(scene.region[2:], 2) + (*scene.region[:2], 0, 0)
        inside = scene.in_pixels(boxes)
        active = sums_within(scene.activity(), inside) > _LEAST_ACTIVE * areas(inside)
        interest = np.logaddexp(logits[:, :-1].max(1), logits[:, -1])
        (usable,) = np.nonzero(active)
        boxes, groups = merged(boxes[usable], interest[usable], _SAME_BOX, _MOST_BOXES)
        leaders = [usable[group[0]] for group in groups]
        best = np.array([logits[usable[own]].max(0) for own in groups]).reshape(-1, logits.shape[1])
        background = things[leaders].logsumexp(1).double().numpy()
        sides = np.sqrt(areas(boxes) / np.prod(scene.region[2:]))
        cues = Cues(best[:, :-1], best[:, -1], background, sides)
        return Proposals(boxes, cues, found.directions[leaders].double().numpy())

    def sight(self, scene: Scene, tokens: int = _TOKENS) -> Sightings:
        return self.calibrated(scene, self.propose(scene, tokens))

    def calibrated(self, scene: Scene, proposals: Proposals) -> Sightings:
        (boxes, cues, looks), own = proposals, scene.calibration
        odds = np.stack([each.odds(cues) for each in (own.unnamed, own.named, own.any_object)], 1)
        odds[:, :ANY_OBJECT, self._muted] = NEVER
        return Sightings(boxes, odds, looks)

    def features(self, scene: Scene, box: Boxes, number: int = 0, *, cache: bool) -> Features:
        """[1], of an object's crop. `number` counts that object's crops, whose views take turns."""
        if scene.view:
            crop = crop_of(scene.view, box, slow=scene.slow, number=number)
            return self.model.features([crop], cache=cache)
        rows, columns = slices_of(box, scene.region, scene.picture.shape[1:])
        pixels = scene.picture[:, rows, columns].transpose(1, 2, 0)
        return self.model.rgb.features(
            [render_photo(pixels, self.model.backbone.size)], cache=cache
        )

    @torch.inference_mode()
    def margins(self, scene: Scene, features: Features) -> Floats:
        by_text = self.model.by_text
        return (by_text.events if scene.view else by_text.rgb).margins(features[None])[0]

    def name(self, scene: Scene, box: Boxes, number: int = 0, *, cache: bool = False) -> Naming:
        features, trained = self.features(scene, box, number, cache=cache), None
        if scene.view and (count := len(self.model.spec.trained_labels)):
            trained = self.model.confidences(features)[:count]
        return Naming(scene.calibration.by_classifier(self.margins(scene, features)), trained)
