"""The second stage that a robot's settings ask for, loaded and warm."""

from typing import TYPE_CHECKING, TypeAlias

import torch

from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.recognizer import Recognizer
from eventclip_ros.spec.settings import RecognizerSettings

if TYPE_CHECKING:
    from eventclip_ros.pipeline.scene_recognizer import SceneRecognizer

Stage: TypeAlias = "Recognizer | SceneRecognizer"


def load_stage(settings: RecognizerSettings, before: "Stage | None") -> Stage:
    """The towers of the stage `before` are used again, where they are the same."""
    model = load_model(settings, reuse=before.model.backbone if before else None)
    model.warm_up(1, rgb=bool(settings.rgb_topic))
    stage: Stage
    if settings.detect:
        from eventclip_ros.models.detection.store import load_detector
        from eventclip_ros.pipeline.scene_recognizer import SceneRecognizer

        owl = before.detector.owl if isinstance(before, SceneRecognizer) else None
        (detector := load_detector(model, owl)).warm_up()
        stage = SceneRecognizer(detector, live=True)
    else:
        stage = Recognizer(model, history_s=settings.history_s, economise=settings.economise)
    takes_all = settings.threads or settings.detect
    stage.threads = torch.get_num_threads() if takes_all else model.stream_threads
    return stage
