"""A labelled set as cached features, with augmented views of each recording."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from eventclip_ros.datasets.samples import Sample
from eventclip_ros.frames.view import View, content_of
from eventclip_ros.models.feature_cache import cached_features
from eventclip_ros.models.features import Features
from eventclip_ros.models.model import Model
from eventclip_ros.pipeline.sample import Cut, cut_sample
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.support.cache import code_hash
from eventclip_ros.training.data.augment import augmented_frames, faint, flipped
from eventclip_ros.training.engine.run import Run


class Examples(NamedTuple):
    """N recordings in V views each. View 0 is the recording as it is."""

    features: Features
    """[N, V, T], of which the first `windows` along T count."""
    windows: Tensor
    """[N, V]"""
    targets: Tensor
    """[N]"""
    takes: Tensor | None = None
    """[N], as `takes_of` gives them. None if each recording is apart from the others."""

    def subset(self, which: Tensor) -> "Examples":
        takes = None if self.takes is None else self.takes[which]
        return Examples(self.features[which], self.windows[which], self.targets[which], takes)

    @classmethod
    def of(cls, encoded: Sequence[Sequence[Features]], targets: Tensor) -> "Examples":
        """From each recording's views, each [T]."""
        windows = torch.tensor([[len(view) for view in own] for own in encoded])
        flat = [view for own in encoded for view in own]
        features = Features.combine(lambda parts: pad_sequence(parts, batch_first=True), flat)
        return cls(features.map(lambda x: x.unflatten(0, windows.shape)), windows, targets)

    def draw(self, which: Tensor) -> Features:
        """For each recording, two random windows of one random view, in their order: [B, 2]."""
        view = torch.randint(self.windows.shape[1], which.shape)
        count = self.windows[which, view, None]
        first = (torch.rand(count.shape) * count).long()
        second = (first + 1 + (torch.rand(count.shape) * (count - 1)).long()) % count
        return self.features[which[:, None], view[:, None], torch.cat([first, second], 1).sort()[0]]

    def batches(self, view: int = 0) -> Iterator[tuple[Tensor, Features]]:
        """One view, in groups of as many windows: their indices, and [B, T]."""
        for count in self.windows[:, view].unique():
            (which,) = torch.where(self.windows[:, view] == count)
            yield which, self.features[which, view, :count]

    @torch.no_grad()
    def apply(self, function: Callable[[Features], Tensor], view: int = 0) -> Tensor:
        """A function of samples [B, T], for all recordings."""
        rows, results = zip(*((i, function(x)) for i, x in self.batches(view)), strict=True)
        return torch.cat(results)[torch.cat(rows).argsort()]


def targets_of(samples: Sequence[Sample], model: Model) -> Tensor:
    """-1 for a recording without a label."""
    target_of = {label: index for index, label in enumerate(model.spec.labels)} | {"": -1}
    return torch.tensor([target_of[sample.label] for sample in samples])


def takes_of(samples: Sequence[Sample]) -> Tensor:
    """The same number for the parts of one take. Any other recording has its own."""
    numbers: dict[object, int] = {}
    takes = [numbers.setdefault(s.take or (s.path, s.span_us), len(numbers)) for s in samples]
    return torch.tensor(takes, dtype=torch.long)


def cut_of(sample: Sample, model: Model, options: ReadOptions | None) -> Cut:
    return cut_sample(sample.open(options), model.spec.framing)


def load_examples(
    samples: Sequence[Sample],
    model: Model,
    views: int,
    options: ReadOptions | None = None,
    run: Run = Run(),  # noqa: B008 (immutable)
    *,
    distorted: bool = True,
) -> Examples:
    """`views` more come beside the plain one. They are the same for every seed.

    Unless they are `distorted` they are only flipped, which gives three at most, and a faint one
    comes last.
    """

    def encode(sample: Sample) -> list[Features]:
        cut, framing = cut_of(sample, model, options), model.spec.framing
        if distorted:
            return _distorted(cut, model, views)
        cuts = [flipped(cut, view) for view in range(min(views, 3) + 1)]
        random = np.random.default_rng(seed_of(cut.views(framing)))
        cuts += [faint(cut, random)] if views else []
        return [model.features(own.views(framing), cache=True) for own in cuts]

    examples = Examples.of(run.each("Encoding", samples, encode), targets_of(samples, model))
    return examples._replace(takes=takes_of(samples))


def seed_of(views: Sequence[View]) -> int:
    content = b"".join(content_of(view.planes) for view in views)
    return int.from_bytes(hashlib.sha256(content).digest()[:16], "little")


def _distorted(cut: Cut, model: Model, views: int) -> list[Features]:
    own = cut.views(model.spec.framing)
    plain, seed = model.features(own, cache=True), seed_of(own)

    def encode(new: Sequence[int]) -> Iterator[Features]:
        for view in new:
            frames = augmented_frames(cut, model, view, seed)
            yield model.backbone.encode_frames(frames, model.spec.tap)[None]

    identity = f"augmented {model.encoder.identity} {seed} {code_hash('frames', 'training/data')}"
    others = cached_features(identity, range(1, views + 1), lambda view: bytes([view]), encode)
    return [plain, *others]
