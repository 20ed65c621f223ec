"""EventCLIP's fine-tuning (section 4.4): the image encoder together with the text adapter."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from eventclip_ros.datasets.samples import Sample
from eventclip_ros.models.encoders.frames import TOWER
from eventclip_ros.models.features import Features
from eventclip_ros.spec.heads import HeadSpec
from eventclip_ros.training.data.augment import augmented_frames
from eventclip_ros.training.data.examples import Examples, cut_of, seed_of, targets_of
from eventclip_ros.training.data.tensor_cache import Item, TensorCache
from eventclip_ros.training.engine.fitting import fresh_head, set_prototypes
from eventclip_ros.training.engine.holdout import Schedule, fit_with_holdout
from eventclip_ros.training.engine.job import Job, Trained
from eventclip_ros.training.engine.tuned_layers import TunedLayers
from eventclip_ros.training.engine.validation import HeldOut, choose, hold_out

_SCHEDULE = Schedule(epochs=5, least_steps=60, batch=32)
_LAYERS = 2
# Appendix C: the joint adapter's rate, and a tenth of it for the encoder.
_TEXT_RATE = 2e-4
_ENCODER_RATE = 2e-5
_LORA_RATE = 1e-3


def finetune(job: Job) -> Trained:
    base, samples, settings, options, run, *_ = job
    targets = targets_of(samples, base)
    spec = HeadSpec(method="finetune", labels=int(targets.max()) + 1)
    with run.seeded("start"):
        tuned, head = (
            TunedLayers(base.backbone, settings.layers or _LAYERS, settings.lora),
            fresh_head(base, spec),
        )

    def make(sample: Sample) -> Item:
        cut = cut_of(sample, base, options)
        own = cut.views(base.spec.framing)
        others = (augmented_frames(cut, base, v + 1, seed_of(own)) for v in range(job.views))
        return {str(v): tuned.inputs(f) for v, f in enumerate([base.frames(own), *others])}

    tensors = TensorCache(job, ("finetune", tuned.frozen, job.views), make)

    def loss_of(rows: Tensor) -> Tensor:
        views = [tensors[row][str(int(torch.randint(job.views + 1, ())))] for row in rows]
        drawn = [view[torch.randperm(len(view))[:2]] for view in views]
        embeddings = tuned(torch.cat(drawn)).embedding.split([len(own) for own in drawn])
        with torch.autocast(run.runtime.device.type, enabled=False):
            logits = torch.stack([head.view_logits(Features.of(own)).mean(0) for own in embeddings])
        return cross_entropy(logits, targets[rows].to(logits.device))

    @torch.no_grad()
    def encode(rows: Tensor) -> Examples:
        with run.runtime.autocast():
            return Examples.of([[tuned(tensors[row]["0"]).cpu()] for row in rows], targets[rows])

    def judge(learnt: Tensor, held: Tensor) -> HeldOut:
        own = fresh_head(base, spec)
        own.text.data = head.text.data.cpu()
        set_prototypes(own, encode(learnt))
        return hold_out(base, [own], encode(held))

    rates = [(tuned, _LORA_RATE if settings.lora else _ENCODER_RATE), (head, _TEXT_RATE)]
    verdicts = fit_with_holdout(
        job, _SCHEDULE, nn.ModuleList([tuned, head]), rates, loss_of, targets, judge
    )
    set_prototypes(head.cpu(), encode(torch.arange(len(targets))))
    choice = choose(base, verdicts, [1], 1, 1)._replace(zero_shot_top1=None)
    spec = spec.changed(temperature=choice.temperature, familiar=choice.familiar)
    return Trained(
        base.remade(base.spec.changed(head=spec), head, {TOWER: tuned.weights()}), choice
    )
