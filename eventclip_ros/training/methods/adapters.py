"""Few-shot learning: a head on the frozen encoder's cached features."""

from eventclip_ros.models.model import Model
from eventclip_ros.spec.heads import AdapterSpec
from eventclip_ros.spec.model import Tap
from eventclip_ros.training.data.examples import Examples, load_examples
from eventclip_ros.training.engine.fitting import ADAPTERS, fresh_head, weakened
from eventclip_ros.training.engine.job import Job, Trained
from eventclip_ros.training.engine.run import Run
from eventclip_ros.training.engine.validation import cross_validate, strong_enough

# So many recordings vary enough by themselves, and flipped views would take four times as long.
_PLENTY = 800


def train_adapter(job: Job) -> Trained:
    base, examples = encode_for(job, job.settings.method)
    return train_on(base, examples, job.settings.method, job.run, job.settings.epochs)


def encode_for(job: Job, adapter: str, *, all_flips: bool = False) -> tuple[Model, Examples]:
    """The base with the tap that this adapter reads, and the samples' features."""
    base, depth = job.base, ADAPTERS[adapter].tap_depth
    if depth and (shape := base.backbone.tower.shape):
        tap = Tap(layers=max(round(depth * shape.layers), 1), grid=1)
        base = base.remade(base.spec.changed(tap=tap))
    # A distortion would wipe out the camera's cues that the tap is there for.
    views, distorted = 3 if all_flips else job.views, not (depth or all_flips)
    if not (distorted or all_flips) and job.settings.views is None and len(job.samples) >= _PLENTY:
        views = 0
    return base, load_examples(job.samples, base, views, job.options, job.run, distorted=distorted)


def adapter_spec(adapter: str, examples: Examples, labels: int) -> AdapterSpec:
    given = {"alpha": ADAPTERS[adapter].alpha, "tapped": examples.features.tap.shape[-1]}
    return AdapterSpec.parse({"method": adapter, "adapter": adapter, "labels": labels, **given})


def train_on(
    base: Model, examples: Examples, adapter: str, run: Run, epochs: int | None = None
) -> Trained:
    spec, fitting = (
        adapter_spec(adapter, examples, int(examples.targets.max()) + 1),
        ADAPTERS[adapter],
    )
    with run.seeded("start"):
        start = fresh_head(base, spec)
    choice = cross_validate(run, base, start, examples, fitting, epochs)
    head = fitting.fit(run, "Training", start, examples, epochs)
    strength = strong_enough(head, start, examples, fitting, choice.strength)
    spec = spec.changed(temperature=choice.temperature, familiar=choice.familiar)
    model = base.remade(base.spec.changed(head=spec), weakened(head, start, strength))
    return Trained(model, choice._replace(strength=strength))
