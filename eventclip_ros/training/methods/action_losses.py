"""The losses of EventBind and POKER."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot


def contrastive_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """InfoNCE in both directions, on logits [B, K]. Clips of one class are never negatives."""
    members = one_hot(targets, logits.shape[1]).bool()
    present = members.any(0)
    own = logits.masked_fill(~members, -torch.inf)[:, present].logsumexp(0)
    return (cross_entropy(logits, targets) + (logits[:, present].logsumexp(0) - own).mean()) / 2


def alignment_loss(visual: Tensor, textual: Tensor, targets: Tensor) -> Tensor:
    """POKER's: the mean squared distance between each class's centres in both modalities.

    The features [B, D] are those of the same clips, and count by their direction.
    """
    members = one_hot(targets).to(visual.dtype)
    shares = normalize(members[:, members.any(0)], 1, dim=0)
    gaps = normalize(visual, dim=1) - normalize(textual, dim=1)
    return (shares[..., None] * gaps[:, None]).sum(0).square().sum(1).mean()
