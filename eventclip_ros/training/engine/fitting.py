"""How a head is fitted to cached features: in closed form, or by descent."""

import copy
import dataclasses
import math

import torch
from torch.nn.functional import cross_entropy, normalize, one_hot

from eventclip_ros.models.heads.head import Head, LinearHead, direction_of
from eventclip_ros.models.model import Model, scorer_class
from eventclip_ros.spec.heads import HeadSpec
from eventclip_ros.training.data.examples import Examples
from eventclip_ros.training.engine.loop import batches, optimise
from eventclip_ros.training.engine.run import Run

_EPOCHS = 100
# The paper's 100 epochs of a large set would take minutes for each fold.
_MOST_STEPS = 150
_SHRINKAGE = 0.5


@dataclasses.dataclass(frozen=True)
class Fitting:
    """By descent. A strength of 0 is the zero-shot head, and 1 the head as fitted."""

    learning_rate: float = 0.0
    alpha: float = 1.0
    trains_text: bool = False
    strengths: tuple[float, ...] = (0, 0.25, 0.5, 0.75, 1, 1.5)
    default_strength: float = 1.0
    """Where nothing can be held out."""
    prior_strength: float = 0.0
    """What held-out recordings must speak against."""
    tap_depth: float = 0.0
    """The share of the tower after which the head also reads the tokens, if it does."""

    def fit(self, run: Run, what: str, start: Head, examples: Examples, epochs: int | None) -> Head:
        """A trained copy of the head."""
        head = copy.deepcopy(start)
        set_prototypes(head, examples)
        self._fit(dataclasses.replace(run, runtime=Run().runtime), what, head, examples, epochs)
        return head.eval()

    def _fit(self, run: Run, what: str, head: Head, examples: Examples, epochs: int | None) -> None:
        count = len(examples.targets)
        size = min(count, 32 if count <= 256 else 128)
        per_epoch = math.ceil(count / size)
        usual_steps = min(_EPOCHS * per_epoch, max(_MOST_STEPS, 10 * per_epoch))
        batch_at = batches(run, what, torch.arange(count), size)

        def loss_at(step: int) -> torch.Tensor:
            batch = batch_at(step)
            logits = head.view_logits(examples.draw(batch)).mean(1)
            return cross_entropy(logits, examples.targets[batch])

        head.text.requires_grad_(self.trains_text)
        trained = [parameter for parameter in head.parameters() if parameter.requires_grad]
        adam = torch.optim.Adam(trained, self.learning_rate, fused=True)
        optimise(run, what, head, [adam], loss_at, epochs * per_epoch if epochs else usual_steps)


@dataclasses.dataclass(frozen=True)
class ClosedForm(Fitting):
    """A discriminant, which takes no steps."""

    unit_margin: bool = False

    def _fit(self, run: Run, what: str, head: Head, examples: Examples, epochs: int | None) -> None:
        assert isinstance(head, LinearHead)
        fit_discriminant(head, examples, unit_margin=self.unit_margin)


# Learning rates and residual ratios are those of EventCLIP's appendix C.
ADAPTERS = {
    # The last layers keep what text can name. This far in, a camera's own cues are still there.
    "blend": ClosedForm(
        strengths=(0, 0.5, 1, 2, 3, 4, 6, 9, 14, 24, 48),
        default_strength=3,
        prior_strength=2,
        tap_depth=0.75,
        unit_margin=True,
    ),
    "text": Fitting(1e-3, trains_text=True),
    "visual": Fitting(2e-4, alpha=0.5),
    "joint": Fitting(2e-4, alpha=0.8, trains_text=True),
    "mlp": Fitting(2e-4, alpha=0.5),
    "discriminant": ClosedForm(
        strengths=(0, 0.002, 0.005, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.6, 1.2, 2.4),
        default_strength=0.001,
    ),
}


def fresh_head(base: Model, spec: HeadSpec) -> Head:
    """Untrained, so that it answers as the zero-shot head does."""
    zero_shot = base.by_text.events
    text = zero_shot.text.detach()[: spec.labels]
    head = scorer_class(spec).untrained_head(text, base.backbone.logit_scale, base.spec, spec)
    head.bias = zero_shot.bias[: spec.labels].clone()
    return head.eval()


def set_prototypes(head: Head, examples: Examples) -> None:
    members = one_hot(examples.targets, len(head.text)).float()
    head.prototypes = normalize(members.T @ direction_of(examples.features.embedding[:, 0]), dim=-1)


def weakened(head: Head, start: Head, strength: float) -> Head:
    """The head, with what it learnt scaled by `strength`. This needs no second training."""
    blend, initial = copy.deepcopy(head), dict(start.named_parameters())
    for name, parameter in blend.named_parameters():
        if name.startswith(("text", "linear.", "adapter.out.")):
            parameter.data = initial[name].data.lerp(parameter.data, float(strength))
    return blend


def fit_discriminant(head: LinearHead, examples: Examples, *, unit_margin: bool) -> None:
    """Gaussian classes with one covariance, shrunk towards a sphere: a closed form.

    With `unit_margin`, a class's mean leads the next class by one logit on average, so that a
    strength means the same for every set.
    """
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
