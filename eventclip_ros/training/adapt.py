"""Few-shot learning: a head on the frozen encoder's cached features."""

from eventclip_ros.models.model import Model
from eventclip_ros.spec.model import HeadSpec, Tap
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.training.examples import Examples, load_examples
from eventclip_ros.training.job import Job, Trained
from eventclip_ros.training.recipes import RECIPES, fit, fresh_head, weakened
from eventclip_ros.training.run import Run
from eventclip_ros.training.validation import cross_validate, strong_enough

# The last layers keep what text can name. This far in, a camera's own cues are still there.
_TAP_DEPTH = 0.75


def adapt(job: Job) -> Trained:
    base, examples = encode_for(job, kind_of(job.settings))
    return train_on(base, examples, job.settings, job.run)


def kind_of(settings: TrainSettings) -> str:
    """The adapter that a method is, or builds on."""
    return settings.method if settings.method in RECIPES else settings.adapter


def encode_for(job: Job, kind: str, *, all_flips: bool = False) -> tuple[Model, Examples]:
    """The base with the tap that this adapter reads, and the samples' features."""
    base = job.base
    if kind == "blend" and (shape := base.backbone.tower.shape):
        tap = Tap(layers=max(round(_TAP_DEPTH * shape.layers), 1), grid=1)
        base = base.remade(base.spec.changed(tap=tap))
    views, distorted = 3 if all_flips else job.settings.views, kind != "blend" and not all_flips
    return base, load_examples(job.samples, base, views, job.options, job.run, distorted=distorted)


def head_spec(base: Model, examples: Examples, settings: TrainSettings, labels: int) -> HeadSpec:
    kind = kind_of(settings)
    method = kind if settings.method == "auto" else settings.method
    return HeadSpec.parse(
        {
            "method": method,
            "adapter": None if method == kind else kind,
            "labels": labels,
            "alpha": RECIPES[kind].alpha,
            "tapped": examples.features.shape[-1] - base.zero_shot.text.shape[1],
        }
    )


def train_on(
    base: Model, examples: Examples, settings: TrainSettings, run: Run | None = None
) -> Trained:
    run = run or Run(settings.seed)
    spec = head_spec(base, examples, settings, int(examples.targets.max()) + 1)
    with run.seeded("start"):
        start = fresh_head(base, spec)
    choice = cross_validate(run, base, start, examples, spec.kind, settings.epochs)
    head = fit(run, "Training", start, examples, spec.kind, settings.epochs)
    strength = strong_enough(head, start, examples, RECIPES[spec.kind], choice.strength)
    spec = spec.changed(temperature=choice.temperature, familiar=choice.familiar)
    model = base.remade(base.spec.changed(head=spec), weakened(head, start, strength))
    return Trained(model, choice._replace(strength=strength))
