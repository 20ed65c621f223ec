"""SAFE's network: RGB, events and the labels' text, fused by attention."""

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from eventclip_ros.decision.calibration import Floats, familiarity, softmax
from eventclip_ros.models.encoders.frames import Parts
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.head import Head, direction_of
from eventclip_ros.models.heads.scorers import HeadScorer, TextScorer
from eventclip_ros.spec.heads import SafeSpec

SAFE_FILE = "safe.safetensors"
MODALITIES = ("events", "rgb")
_CLASS_TOKENS = 10
_HEAD_WIDTH = 64
_LEAST_CONFIDENCE = 1e-12


def _block(width: int) -> nn.Module:
    heads = max(width // _HEAD_WIDTH, 1)
    return nn.TransformerEncoderLayer(
        width, heads, 2 * width, 0.0, "gelu", batch_first=True, norm_first=True
    )


class _Branch(nn.Module):
    """One modality's way in, its multimodal Transformer, and its cross-attention."""

    embedding_mean: Tensor
    patch_mean: Tensor
    spreads: Tensor

    def __init__(self, spec: SafeSpec, features: int) -> None:
        super().__init__()
        self._token_width = spec.token_width
        self.register_buffer("embedding_mean", torch.zeros(features))
        self.register_buffer("patch_mean", torch.zeros(spec.token_width))
        self.register_buffer("spreads", torch.ones(2))
        self.embedding = nn.Linear(features, spec.width)
        self.patches = nn.Linear(spec.token_width, spec.width)
        self.kind = nn.Parameter(0.02 * torch.randn(spec.width))
        self.multimodal = _block(spec.width)
        heads = max(spec.width // _HEAD_WIDTH, 1)
        self.cross = nn.MultiheadAttention(spec.width, heads, batch_first=True)

    def standardise(self, features: Features) -> None:
        """By some recordings' features [N], most of which all frames have in common."""
        if len(seen := features[features.embedding.any(1)]):
            parts = self._parts(seen)
            self.embedding_mean, self.patch_mean = (part.mean((0, 1)) for part in parts)
            spreads = [(part - part.mean((0, 1))).square().mean().sqrt() for part in parts]
            self.spreads = torch.stack(spreads).clamp(min=1e-3)

    def tokens(self, features: Features) -> Tensor:
        """From the frames' mean features [B], which are zeros if there is no frame."""
        embedding, patches = self._parts(features)
        first = self.embedding((embedding - self.embedding_mean) / self.spreads[0])
        others = self.patches((patches - self.patch_mean) / self.spreads[1])
        return torch.cat([first, others], 1) * features.embedding.any(1)[:, None, None] + self.kind

    def _parts(self, features: Features) -> tuple[Tensor, Tensor]:
        patches = features.tap.unflatten(1, (-1, self._token_width))
        return normalize(features.embedding, dim=1)[:, None], patches


class Safe(nn.Module):
    """A batch is each modality's mean over its frames, as the paper's authors take it."""

    text: Tensor
    """The features [K, D] of the label prompts."""
    rgb_prototypes: Tensor
    strengths: Tensor
    """Of the residual, without RGB and with it."""

    def __init__(self, spec: SafeSpec, text: Tensor) -> None:
        super().__init__()
        self.without, (labels, features) = spec.without, text.shape
        self.register_buffer("text", text.clone())
        self.register_buffer("rgb_prototypes", torch.zeros_like(text))
        self.register_buffer("strengths", torch.ones(2))
        self.words = nn.Linear(features, spec.width)
        self.events, self.rgb = _Branch(spec, features), _Branch(spec, features)
        self.visual, self.last = _block(spec.width), _block(spec.width)
        self.classes = nn.Parameter(0.02 * torch.randn(_CLASS_TOKENS, spec.width))
        self.norm = nn.LayerNorm(spec.width)
        self.classifier = nn.Linear(_CLASS_TOKENS * spec.width, labels)
        nn.init.zeros_(self.classifier.weight)
        nn.init.zeros_(self.classifier.bias)

    def forward(self, events: Features, rgb: Features, zero_shot: Tensor) -> Tensor:
        """Logits [B, K], as a residual on those of the fused zero-shot confidences [B, K]."""
        strengths = self.strengths[rgb.embedding.any(1).long(), None]
        return self.prior(zero_shot) + strengths * self.residual(events, rgb)

    def prior(self, zero_shot: Tensor) -> Tensor:
        shares = normalize(zero_shot, 1, dim=1, eps=1e-30).clamp(min=_LEAST_CONFIDENCE)
        return torch.zeros_like(shares) if "zero-shot" in self.without else shares.log()

    def residual(self, events: Features, rgb: Features) -> Tensor:
        without, batch = self.without, len(events)
        words = self.words(self.text.shape[1] ** 0.5 * self.text).expand(batch, -1, -1)
        words = words[:, : 0 if "prompts" in without else None]
        branches = (self.events, self.rgb)
        seen, texts = [], []
        for branch, features in zip(branches, (events, rgb), strict=True):
            own = branch.tokens(features)
            joint = torch.cat([own, words], 1)
            joint = joint if "multimodal" in without else branch.multimodal(joint)
            seen.append(joint[:, : own.shape[1]])
            texts.append(joint[:, own.shape[1] :])
        visual = torch.cat(seen, 1)
        visual = visual if "self-attention" in without else self.visual(visual)
        if not {"cross-attention", "prompts"} & set(without):
            texts = [
                text + branch.cross(text, own, own, need_weights=False)[0]
                for branch, text, own in zip(branches, texts, visual.chunk(2, 1), strict=True)
            ]
        tokens, classes = torch.cat([visual, *texts], 1), self.classes.expand(batch, -1, -1)
        if "last-attention" in without:
            classes = classes + tokens.mean(1, keepdim=True)
        else:
            classes = self.last(torch.cat([classes, tokens], 1))[:, :_CLASS_TOKENS]
        return self.classifier(self.norm(classes).flatten(1)).float()


class SafeScorer(HeadScorer):
    """Its head holds only the events' prototypes. The network gives the logits."""

    def __init__(self, by_text: TextScorer, spec: SafeSpec, head: Head, parts: Parts) -> None:
        super().__init__(by_text, spec, head, parts)
        tensors = safetensors.torch.load(parts[SAFE_FILE])
        self._safe = Safe(spec, tensors["text"]).eval()
        self._safe.load_state_dict(tensors)

    def confidences(self, events: Features | None, rgb: Features | None) -> Floats:
        safe, spec = self._safe, self.spec
        if events and rgb:
            events = None if "events" in spec.without else events
            rgb = None if "rgb" in spec.without else rgb
        by_text, blind = self.by_text.fused(events, rgb), events is None
        absent = next(filter(None, (events, rgb))).map(torch.zeros_like)
        events, rgb = events or absent, rgb or absent
        logits = safe(events.mean(1), rgb.mean(1), torch.tensor(by_text[:, : spec.labels]).float())
        by_rgb = (direction_of(rgb.embedding) @ safe.rgb_prototypes.T).amax(1)
        # Pictures have no references to be told from, so they vouch only where events cannot.
        vouches = familiarity(by_rgb, spec.familiar) if blind or not self._familiarity else 0.0
        return self.combined(events, softmax(logits / spec.temperature), by_text, vouches)[0]
