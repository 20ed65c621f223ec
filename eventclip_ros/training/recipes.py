"""How each method fits its head to examples."""

import copy
import math
from typing import NamedTuple

import torch
from torch.nn.functional import cross_entropy, normalize, one_hot

from eventclip_ros.models.heads import Head
from eventclip_ros.training.examples import Examples
from eventclip_ros.training.loop import optimise

_EPOCHS = 100
# The paper's 100 epochs of a large set would take minutes for each fold.
_MOST_STEPS = 150
_SHRINKAGE = 0.5


class Recipe(NamedTuple):
    """A method's settings. A strength of 0 is the zero-shot head, and 1 the head as fitted."""

    learning_rate: float = 0.0
    alpha: float = 1.0
    trains_text: bool = False
    strengths: tuple[float, ...] = (0, 0.25, 0.5, 0.75, 1, 1.5)
    default_strength: float = 1.0


# Learning rates and residual ratios are those of EventCLIP's appendix C.
RECIPES = {
    "text": Recipe(1e-3, trains_text=True),
    "visual": Recipe(2e-4, alpha=0.5),
    "joint": Recipe(2e-4, alpha=0.8, trains_text=True),
    "mlp": Recipe(2e-4, alpha=0.5),
    "discriminant": Recipe(
        strengths=(0, 0.002, 0.005, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.6, 1.2, 2.4),
        default_strength=0.001,
    ),
}


def fit(start: Head, examples: Examples, recipe: Recipe, *, epochs: int | None, what: str) -> Head:
    """A trained copy of the head."""
    head = copy.deepcopy(start)
    members = one_hot(examples.targets, len(head.text)).float()
    directions = examples.directions()
    head.prototypes = normalize(members.T @ directions[:, 0], dim=-1)
    if head.linear:
        _fit_discriminant(head.linear, directions, members)
    else:
        _descend(head, examples, recipe, epochs, what)
    return head.eval()


def weakened(head: Head, start: Head, strength: float) -> Head:
    """The head, with what it learnt scaled by `strength`. This needs no second training."""
    blend, initial = copy.deepcopy(head), dict(start.named_parameters())
    for name, parameter in blend.named_parameters():
        if name.startswith(("text", "linear.", "adapter.out.")):
            parameter.data = initial[name].data.lerp(parameter.data, float(strength))
    return blend


def _descend(head: Head, examples: Examples, recipe: Recipe, epochs: int | None, what: str) -> None:
    count = len(examples.targets)
    size = min(count, 32 if count <= 256 else 128)
    per_epoch = math.ceil(count / size)
    steps = (
        epochs * per_epoch if epochs else min(_EPOCHS * per_epoch, max(_MOST_STEPS, 10 * per_epoch))
    )
    batches = (
        batch for _ in range(steps) for batch in torch.randperm(count).tensor_split(per_epoch)
    )

    def loss_at(_step: int) -> torch.Tensor:
        batch = next(batches)
        return cross_entropy(
            head(examples.draw(batch), pooled_logits=True), examples.targets[batch]
        )

    head.train().text.requires_grad_(recipe.trains_text)
    trained = [parameter for parameter in head.parameters() if parameter.requires_grad]
    optimise(what, [torch.optim.Adam(trained, recipe.learning_rate, fused=True)], loss_at, steps)


def _fit_discriminant(
    linear: torch.nn.Linear, directions: torch.Tensor, members: torch.Tensor
) -> None:
    """Gaussian classes with one covariance, shrunk towards a sphere: a closed form."""
    means = members.T @ directions.mean(1) / members.sum(0).clamp(min=1)[:, None]
    present = members.any(0)
    centre = means[present].mean(0)
    means = torch.where(present[:, None], means, centre)
    spread = (directions - (members @ means)[:, None]).flatten(0, 1)
    covariance = spread.T @ spread / len(spread)
    sphere = covariance.diag().mean().clamp(min=1e-5) * torch.eye(len(covariance))
    weight = torch.linalg.solve(covariance.lerp(sphere, _SHRINKAGE), (means - centre).T).T
    linear.weight.data, linear.bias.data = weight, -(weight * (means + centre)).sum(1) / 2
