"""The second stage that a robot's settings ask for, loaded and warm."""

from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from eventclip_ros.models.runtime.threads import fewest_threads
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.recognizer import Recognizer
from eventclip_ros.spec.settings import RecognizerSettings

if TYPE_CHECKING:
    from eventclip_ros.pipeline.scene_recognizer import SceneRecognizer

Stage: TypeAlias = "Recognizer | SceneRecognizer"

# A result should be there when the next window comes.
_WINDOW_S = 0.1


def load_stage(settings: RecognizerSettings, before: "Stage | None") -> Stage:
    """The towers of the stage `before` are used again, where they are the same."""
    model = load_model(settings, reuse=before.model.backbone if before else None)
    warm_up = partial(model.warm_up, 1, rgb=bool(settings.rgb_topic))
    if not settings.detect:
        stage = Recognizer(model, history_s=settings.history_s, economise=settings.economise)
        threads = fewest_threads(warm_up, _WINDOW_S)
        stage.threads = threads if stage.paces and not settings.threads else 0
        return stage
    warm_up()

    from eventclip_ros.models.detection.store import load_detector
    from eventclip_ros.pipeline.scene_recognizer import SceneRecognizer

    owl = before.detector.owl if isinstance(before, SceneRecognizer) else None
    (detector := load_detector(model, owl)).warm_up()
    return SceneRecognizer(detector, live=True)
