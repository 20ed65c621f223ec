"""From an action's features to confidences: two kernel probes beside the trained layers."""

from dataclasses import dataclass
from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from eventclip_ros.models.features import Features

JUDGE_FILE = "judge.safetensors"
PROBES = ("descriptor", "tap")


class Probe(NamedTuple):
    """A ridge regression on likeness to stored examples. Far from all of them, it gives 0."""

    scale: Tensor
    landmarks: Tensor
    weights: Tensor
    """[landmarks, K + 1]. The last is for no action."""

    def likeness(self, inputs: Tensor) -> Tensor:
        """What never varied among the examples, such as the sensor, cannot rule them all out."""
        landmarks = self.landmarks.float()
        low, high = landmarks.aminmax(dim=0)
        near = (inputs * self.scale).clamp(low.lerp(high, -0.1), low.lerp(high, 1.1))
        return torch.cdist(near, landmarks).square().neg().exp()


@dataclass(frozen=True)
class Judge:
    """`shares` weigh the probes, and last the trained layers."""

    probes: dict[str, Probe]
    shares: Tensor
    sureness: Tensor
    """The weights of a logistic regression on `cues`."""

    def scores(self, features: Features, by_layers: Tensor) -> Tensor:
        """[B, K + 1], of features [B, T] and the trained layers' own."""
        by_probes = [
            (probe.likeness(getattr(features, name)) @ probe.weights).mean(1)
            for name, probe in self.probes.items()
        ]
        return torch.stack([*by_probes, by_layers], -1) @ self.shares

    def confidences(self, scores: Tensor) -> Tensor:
        """[B, K]. The best has its chance of being right, and the others a part of the rest."""
        sure, own = (cues(scores) @ self.sureness).sigmoid()[:, None], scores[:, :-1]
        lead = own.amax(1, keepdim=True) - own
        others = (sure.minimum(1 - sure) * (-8 * lead).exp()) / own.shape[1]
        return others.scatter(1, own.argmax(1, keepdim=True), sure)

    def to_bytes(self) -> bytes:
        tensors = {
            f"{n}.{part}": x for n, own in self.probes.items() for part, x in own._asdict().items()
        }
        tensors |= {"shares": self.shares, "sureness": self.sureness}
        return safetensors.torch.save({name: x.contiguous() for name, x in tensors.items()})

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Judge":
        tensors = safetensors.torch.load(stored)
        probes = {
            name: Probe(*(tensors[f"{name}.{part}"] for part in Probe._fields))
            for name in PROBES
            if f"{name}.scale" in tensors
        }
        return cls(probes, tensors["shares"], tensors["sureness"])


def cues(scores: Tensor) -> Tensor:
    """[B, 3]: the best label's score, its lead over all else, and 1."""
    best, which = scores[:, :-1].max(1)
    rival = scores.scatter(1, which[:, None], -torch.inf).amax(1)
    return torch.stack([best, best - rival, torch.ones_like(best)], 1)
