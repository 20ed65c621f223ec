"""A labelled set as cached features, with augmented views of each recording."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from eventclip_ros.evaluation.progress import tracked
from eventclip_ros.models.cache import Features, cached_features
from eventclip_ros.models.heads import direction_of
from eventclip_ros.models.model import Model, content_of
from eventclip_ros.pipeline.sample import cut_sample
from eventclip_ros.recordings.dataset import Sample
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.training.augment import augmented_frames


class Examples(NamedTuple):
    """N recordings in V views each. View 0 is the recording as it is."""

    features: Tensor
    """[N, V, T, D], of which the first `windows` along T count."""
    windows: Tensor
    """[N, V]"""
    targets: Tensor
    """[N]"""

    def subset(self, which: Tensor) -> "Examples":
        return Examples(self.features[which], self.windows[which], self.targets[which])

    def directions(self) -> Tensor:
        """[N, V, D]. The padding is zeros, which have no direction."""
        return direction_of(self.features)

    def draw(self, which: Tensor) -> Tensor:
        """For each recording, two random windows of one random view, in their order: [B, 2, D]."""
        view = torch.randint(self.windows.shape[1], which.shape)
        count = self.windows[which, view, None]
        first = (torch.rand(count.shape) * count).long()
        second = (first + 1 + (torch.rand(count.shape) * (count - 1)).long()) % count
        return self.features[which[:, None], view[:, None], torch.cat([first, second], 1).sort()[0]]

    def batches(self) -> Iterator[tuple[Tensor, Tensor]]:
        """The plain recordings, in groups of as many windows: their indices, and [B, T, D]."""
        for count in self.windows[:, 0].unique():
            (which,) = torch.where(self.windows[:, 0] == count)
            yield which, self.features[which, 0, :count]


def load_examples(
    samples: Sequence[Sample], model: Model, views: int, options: ReadOptions | None = None
) -> Examples:
    """`views` augmented ones come beside the plain one. They are the same for every seed."""
    encoded = [_encode(sample, model, views, options) for sample in tracked("Encoding", samples)]
    windows = torch.tensor([[len(view) for view in own] for own in encoded])
    flat = [torch.tensor(view) for own in encoded for view in own]
    features = torch.nn.utils.rnn.pad_sequence(flat, batch_first=True).unflatten(0, windows.shape)
    target_of = {label: index for index, label in enumerate(model.spec.labels)}
    return Examples(
        features, windows, torch.tensor([target_of[sample.label] for sample in samples])
    )


def _encode(
    sample: Sample, model: Model, views: int, options: ReadOptions | None
) -> list[Features]:
    cut = cut_sample(open_recording(sample.path, options), model.spec.framing)
    planes = cut.planes(model.spec.framing)
    plain = model.features(planes, cache=True)
    digest = hashlib.sha256(b"".join(map(content_of, planes))).digest()

    def encode(new: Sequence[int]) -> Iterator[Features]:
        for view in new:
            frames = augmented_frames(cut, model, view, int.from_bytes(digest[:8], "little"))
            yield model.backbone.encode_frames(frames).reshape(1, -1)

    identity = f"augmented {model.encoder_identity}"
    others = cached_features(
        identity, range(1, views + 1), lambda view: digest + bytes([view]), encode
    )
    return [plain, *(view.reshape(-1, plain.shape[1]) for view in others)]
