"""The scorer of an action model, which knows only its own labels and uses no RGB."""

import numpy as np
from torch import Tensor

from eventclip_ros.decision.calibration import Floats, familiarity, softmax
from eventclip_ros.models.action.encoder import ActionEncoder
from eventclip_ros.models.action.judge import JUDGE_FILE, Judge
from eventclip_ros.models.encoders.frames import Parts
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.head import Head, LinearHead
from eventclip_ros.models.heads.scorers import HeadScorer, TextScorer
from eventclip_ros.spec.heads import ActionSpec
from eventclip_ros.spec.model import ModelSpec


class ActionScorer(HeadScorer):
    """Its head has a last logit for no action."""

    encoder_class = ActionEncoder

    def __init__(self, by_text: TextScorer, spec: ActionSpec, head: Head, parts: Parts) -> None:
        super().__init__(by_text, spec, head, parts)
        self._judge = Judge.from_bytes(parts[JUDGE_FILE]) if JUDGE_FILE in parts else None

    @staticmethod
    def untrained_head(
        text: Tensor, logit_scale: float, model: ModelSpec, spec: ActionSpec
    ) -> Head:
        given = text, logit_scale, model
        return LinearHead(*given, spec.tapped) if spec.tapped else Head(*given)

    def confidences(self, events: Features | None, rgb: Features | None) -> Floats:
        if events is None:
            return np.zeros((len(rgb or ()), self.spec.labels))
        if self._judge:
            by_layers = (self.head(events) / self.spec.temperature).softmax(-1)
            return self._judge.confidences(self._judge.scores(events, by_layers)).double().numpy()
        # Folders of format 2 have no judge.
        shares = softmax(self.head(events) / self.spec.temperature)[:, :-1]
        return familiarity(self.head.similarity(events), self.spec.familiar)[:, None] * shares
