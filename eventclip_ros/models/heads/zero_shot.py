"""What the text alone says of features, and whether any label is right."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from eventclip_ros.decision.calibration import (
    Floats,
    Match,
    exhaustive_confidences,
    zero_shot_confidences,
)
from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.head import Head, direction_of
from eventclip_ros.models.heads.text import SAME_MEANING, label_features, phrase_features, texts_of
from eventclip_ros.spec.background import NOTHING, THINGS
from eventclip_ros.spec.model import ModelSpec

_BACKGROUND = NOTHING + THINGS
_MOST_EXACT_WORDINGS = 300
# A label that the references show as well as this, against the background, names any blob.
_REFERENCE_QUANTILE, _REFERENCE_MARGIN = 0.97, -2.8
_NEAREST_REFERENCES, _USUAL_COSINE = 5, 0.85
_SAME_NAME, _OVERLAPS = 0.99, 0.92


class ZeroShot(Head):
    """The untrained head. The best label must beat the background names that no label covers.

    It serves the other presets than the default, photographs, and folders of formats 1 and 2.
    """

    def __init__(
        self, backbone: Backbone, spec: ModelSpec, references: Sequence[Tensor] = ()
    ) -> None:
        """The groups of embeddings in `references` tell which labels match every vague frame."""
        self._spec, prompts = spec, self._background_prompts(spec)
        wordings = [phrase for label in spec.labels for phrase in spec.wordings(label)]
        own, background = texts_of(wordings, spec.prompts), texts_of(_BACKGROUND, prompts)
        roughly = set(own) - set(background) if len(wordings) > _MOST_EXACT_WORDINGS else ()
        backbone.encode_texts(own + background, roughly)  # At once: the tower is slow to load.
        super().__init__(label_features(backbone, spec), backbone.logit_scale, spec)
        self.eval().requires_grad_(False)
        self._references = [normalize(group, dim=-1) for group in references]
        self._background = phrase_features(backbone, _BACKGROUND, prompts)
        self.bias = self._bias_of(self.text)
        self._prepare(phrase_features(backbone, wordings, prompts))

    def confidences(self, features: Features, muted: Sequence[int] = ()) -> Floats:
        """[B, K], of which the `muted` labels get none. What they lack of 1 is "none of these"."""
        logits = self(features)
        logits[:, list(muted)] = -1e4
        return zero_shot_confidences(logits, self.match(features, logits), self._spec.calibration)

    def match(self, features: Features, logits: Tensor) -> Match:
        direction = self.logit_scale * direction_of(features.embedding)
        cosines = (direction @ self.text.T).masked_fill(logits <= -1e4, -1e4)
        return Match(cosines.amax(-1), (direction @ self._background.T).logsumexp(-1))

    def margins(self, features: Features) -> Floats:
        """[B, K]: each label's lead over the background, whatever the other labels say."""
        background = self._background_logits(features).logsumexp(-1, keepdim=True)
        return (self(features) - background).double().numpy()

    def _background_logits(self, features: Features) -> Tensor:
        mean = normalize(features.embedding, dim=-1).mean(1)
        return self.logit_scale * mean @ self._background.T - self._background_bias

    @staticmethod
    def _background_prompts(spec: ModelSpec) -> Sequence[str]:
        return spec.prompts[:1]

    def _prepare(self, wordings: Tensor) -> None:
        apart = (self._background @ wordings.T).amax(1) < SAME_MEANING
        apart[: len(NOTHING)] = True
        self._background = self._background[apart]
        self._background_bias = self._bias_of(self._background)

    def _bias_of(self, text: Tensor) -> Tensor:
        if not self._references:
            return torch.zeros(len(text))
        mean = torch.stack([group.mean(0) for group in self._references]).mean(0)
        return self._spec.bias_weight * self.logit_scale * text @ mean


class FixedBackground(ZeroShot):
    """Judges the best label against a background that no other label changes."""

    def confidences(self, features: Features, muted: Sequence[int] = ()) -> Floats:
        if (catch_all := self._spec.catch_all) is None or catch_all in muted:
            return super().confidences(features, muted)
        logits = self(features)
        logits[:, list(muted)] = -1e4
        background = self._background_logits(features).logsumexp(-1)
        return exhaustive_confidences(logits, catch_all, background, self._spec.calibration)

    def match(self, features: Features, logits: Tensor) -> Match:
        best, which = logits.max(-1)
        others = self._background_logits(features).masked_fill(self._covered[which], -torch.inf)
        cosines = direction_of(features.embedding) @ self._all_references.T
        vagueness = cosines.topk(_NEAREST_REFERENCES).values.mean(-1) - _USUAL_COSINE
        return Match(best, others.logsumexp(-1), vagueness.relu(), features.embedding.shape[1])

    @staticmethod
    def _background_prompts(spec: ModelSpec) -> Sequence[str]:
        return spec.prompts

    def _prepare(self, wordings: Tensor) -> None:
        own = wordings.split([len(self._spec.wordings(label)) for label in self._spec.labels])
        self._covered = torch.stack([_covers(x @ self._background.T).any(0) for x in own])
        self._background_bias = self._bias_of(self._background)
        self._all_references = torch.cat(self._references)
        references = Features.of(self._all_references)[:, None]
        odds = self._background_logits(references).double().exp() @ (~self._covered).double().T
        margins = self(references) - odds.log().float()
        self.bias += (margins.quantile(_REFERENCE_QUANTILE, dim=0) - _REFERENCE_MARGIN).clamp(min=0)


def _covers(cosines: Tensor) -> Tensor:
    """Which background names [wordings, names] must not count against each wording.

    `face` is as near to `person` as `cat` is to `dog`. But the background names `cat` too, which
    tells that `dog` is something else. Any other wording may be a part, kind or group of them.
    """
    covered, things = cosines > SAME_MEANING, cosines[:, len(NOTHING) :]
    unnamed = things.amax(1, keepdim=True) < _SAME_NAME
    covered[:, len(NOTHING) :] |= unnamed & (things > _OVERLAPS)
    return covered
