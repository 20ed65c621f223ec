"""The detector from a packed folder or from the hub."""

from eventclip_ros.models.detection.detector import Detector
from eventclip_ros.models.detection.owl import Owl
from eventclip_ros.models.detection.owl_files import downloaded
from eventclip_ros.models.model import Model
from eventclip_ros.spec.manifest import DETECTOR


def load_detector(model: Model, reuse: Owl | None = None) -> Detector:
    """`reuse` saves loading a tower that is in memory already."""
    Detector.check(model)
    packed, runtime = model.backbone.folder.parent / DETECTOR, model.backbone.runtime
    if not (reuse and reuse.runtime == runtime):
        reuse = Owl(packed if packed.is_dir() else downloaded(), runtime)
    return Detector(model, reuse)
