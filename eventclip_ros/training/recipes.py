"""How each method fits its head to examples."""

import copy
import dataclasses
import math
from typing import NamedTuple

import torch
from torch.nn.functional import cross_entropy, normalize, one_hot

from eventclip_ros.models.heads import Head
from eventclip_ros.models.model import Model
from eventclip_ros.spec.model import HeadSpec
from eventclip_ros.training.examples import Examples
from eventclip_ros.training.loop import batches, optimise
from eventclip_ros.training.run import Run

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
    """Where nothing can be held out."""
    prior_strength: float = 0.0
    """What held-out recordings must speak against."""


# Learning rates and residual ratios are those of EventCLIP's appendix C.
RECIPES = {
    "blend": Recipe(
        strengths=(0, 0.5, 1, 2, 3, 4, 6, 9, 14, 24, 48), default_strength=3, prior_strength=2
    ),
    "text": Recipe(1e-3, trains_text=True),
    "visual": Recipe(2e-4, alpha=0.5),
    "joint": Recipe(2e-4, alpha=0.8, trains_text=True),
    "mlp": Recipe(2e-4, alpha=0.5),
    "discriminant": Recipe(
        strengths=(0, 0.002, 0.005, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.6, 1.2, 2.4),
        default_strength=0.001,
    ),
}


def fresh_head(base: Model, spec: HeadSpec) -> Head:
    """Untrained, so that it answers as the zero-shot head does."""
    text = base.zero_shot.text.detach()[: spec.labels]
    head = Head(text, base.backbone.logit_scale, base.spec, spec)
    head.bias = base.zero_shot.bias[: spec.labels].clone()
    return head.eval()


def set_prototypes(head: Head, examples: Examples) -> None:
    members = one_hot(examples.targets, len(head.text)).float()
    head.prototypes = normalize(members.T @ head.direction(examples.features[:, 0]), dim=-1)


def fit(
    run: Run, what: str, start: Head, examples: Examples, kind: str, epochs: int | None
) -> Head:
    """A trained copy of the head."""
    head = copy.deepcopy(start)
    set_prototypes(head, examples)
    if head.linear:
        fit_discriminant(head, examples, unit_margin=kind == "blend")
    else:
        on_cpu = dataclasses.replace(run, runtime=Run().runtime)
        _descend(on_cpu, what, head, examples, RECIPES[kind], epochs)
    return head.eval()


def weakened(head: Head, start: Head, strength: float) -> Head:
    """The head, with what it learnt scaled by `strength`. This needs no second training."""
    blend, initial = copy.deepcopy(head), dict(start.named_parameters())
    for name, parameter in blend.named_parameters():
        if name.startswith(("text", "linear.", "adapter.out.")):
            parameter.data = initial[name].data.lerp(parameter.data, float(strength))
    return blend


def _descend(
    run: Run, what: str, head: Head, examples: Examples, recipe: Recipe, epochs: int | None
) -> None:
    count = len(examples.targets)
    size = min(count, 32 if count <= 256 else 128)
    per_epoch = math.ceil(count / size)
    steps = (
        epochs * per_epoch if epochs else min(_EPOCHS * per_epoch, max(_MOST_STEPS, 10 * per_epoch))
    )
    batch_at = batches(run, what, torch.arange(count), size)

    def loss_at(step: int) -> torch.Tensor:
        batch = batch_at(step)
        logits = head(examples.draw(batch), pooled_logits=True)
        return cross_entropy(logits, examples.targets[batch])

    head.text.requires_grad_(recipe.trains_text)
    trained = [parameter for parameter in head.parameters() if parameter.requires_grad]
    adam = torch.optim.Adam(trained, recipe.learning_rate, fused=True)
    optimise(run, what, head, [adam], loss_at, steps)


def fit_discriminant(head: Head, examples: Examples, *, unit_margin: bool) -> None:
    """Gaussian classes with one covariance, shrunk towards a sphere: a closed form.

    With `unit_margin`, a class's mean leads the next class by one logit on average, so that a
    strength means the same for every set.
    """
    assert head.linear is not None
    members = one_hot(examples.targets, len(head.text)).float()
    inputs = head.linear_inputs(examples.features).sum(2) / examples.windows[..., None]
    means = members.T @ inputs.mean(1) / members.sum(0).clamp(min=1)[:, None]
    present = members.any(0)
    centre = means[present].mean(0)
    means = torch.where(present[:, None], means, centre)
    spread = (inputs - (members @ means)[:, None]).flatten(0, 1)
    covariance = spread.T @ spread / len(spread)
    # The embedding and the tap each have a sphere of their own.
    parts = covariance.diag().tensor_split([head.text.shape[1]])
    sphere = torch.cat([part.mean().clamp(min=1e-5).expand(len(part)) for part in parts]).diag()
    weight = torch.linalg.solve(covariance.lerp(sphere, _SHRINKAGE), (means - centre).T).T
    bias = -(weight * (means + centre)).sum(1) / 2
    if unit_margin and present.sum() > 1:
        best = (means @ weight.T + bias)[present][:, present].topk(2).values
        margin = (best[:, 0] - best[:, 1]).mean().clamp(min=1e-6)
        weight, bias = weight / margin, bias / margin
    head.linear.weight.data, head.linear.bias.data = weight, bias
