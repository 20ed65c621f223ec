"""The scorer of an action model, which knows only its own labels and uses no RGB."""

import numpy as np
from torch import Tensor

from eventclip_ros.decision.calibration import Floats, familiarity, softmax
from eventclip_ros.models.action.encoder import ActionEncoder
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.head import Head, LinearHead
from eventclip_ros.models.heads.scorers import HeadScorer
from eventclip_ros.spec.heads import ActionSpec
from eventclip_ros.spec.model import ModelSpec


class ActionScorer(HeadScorer):
    """Its head has a last logit for no action."""

    encoder_class = ActionEncoder

    @staticmethod
    def untrained_head(
        text: Tensor, logit_scale: float, model: ModelSpec, spec: ActionSpec
    ) -> Head:
        given = text, logit_scale, model
        return LinearHead(*given, spec.tapped) if spec.tapped else Head(*given)

    def confidences(self, events: Features | None, rgb: Features | None) -> Floats:
        if events is None:
            return np.zeros((len(rgb or ()), self.spec.labels))
        shares = softmax(self.head(events) / self.spec.temperature)[:, :-1]
        return familiarity(self.head.similarity(events), self.spec.familiar)[:, None] * shares
