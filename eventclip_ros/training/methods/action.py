"""Trains an action model: EventBind, and POKER on top of it."""

import copy
import logging
import statistics
from collections.abc import Mapping, Sequence

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from eventclip_ros.datasets.descriptions import descriptions_for
from eventclip_ros.models.action.eventbind import ACTION_FILE, EventBind
from eventclip_ros.models.action.scorer import ActionScorer
from eventclip_ros.models.encoders.frames import TOWER
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.head import Head, LinearHead
from eventclip_ros.models.heads.text import label_features
from eventclip_ros.spec.framing import Clip
from eventclip_ros.spec.heads import ActionSpec
from eventclip_ros.spec.model import ModelSpec
from eventclip_ros.support.errors import SettingError
from eventclip_ros.training.data.clip_set import ClipSet
from eventclip_ros.training.data.examples import Examples, targets_of
from eventclip_ros.training.data.tensor_cache import Item
from eventclip_ros.training.engine.fitting import fit_discriminant, set_prototypes, weakened
from eventclip_ros.training.engine.holdout import Schedule, fit_with_holdout
from eventclip_ros.training.engine.job import Job, Trained
from eventclip_ros.training.engine.tuned_layers import TunedLayers
from eventclip_ros.training.engine.validation import HeldOut, choose
from eventclip_ros.training.methods.action_losses import alignment_loss, contrastive_loss
from eventclip_ros.training.methods.catcher import Catcher
from eventclip_ros.training.methods.text_prompts import TextPrompts

_SCHEDULE = Schedule(epochs=8, least_steps=50, batch=18, weight_decay=0.05)
_TOWER_RATE, _NEW_RATE = 3e-5, 1e-3
_ALIGNMENT_WEIGHT = 1.0
_PROBE_STRENGTHS, _PROBE_PRIOR = (0, 2, 4, 8, 16, 32, 64), 16
# Held-out clips begin with their action, and live ones seldom do. As a cosine.
_LIVE_SLACK = 0.05
_PROMPT = "a video of {}"
_NOTHING = "nothing in particular"
_USUAL_SPAN_S = 3.0

_log = logging.getLogger(__name__)


class _Network(nn.Module):
    """All that trains. The last direction of the text stands for no action."""

    def __init__(self, job: Job, spec: ModelSpec, action: ActionSpec, *, catches: bool) -> None:
        super().__init__()
        assert spec.framing.clip is not None
        backbone, labels = job.base.backbone, (*spec.labels, _NOTHING)
        self.tuned = TunedLayers(backbone, action.layers)
        self.encoder = EventBind(self.tuned.vit.shape, spec.framing.clip, action)
        written = label_features(backbone, spec.changed(labels=labels))
        self.text, self._scale = TextPrompts(backbone.folder, labels, written), backbone.logit_scale
        self.catcher = Catcher(self.tuned.vit.shape.width, job.settings.fusion) if catches else None

    def tokens(self, inputs: Tensor) -> Tensor:
        """[B, slices, looks, N, W]"""
        return self.tuned.tokens(inputs.flatten(0, 2)).unflatten(0, inputs.shape[:3])

    def features(self, item: Item) -> Features:
        """Of a recording's clips, as the saved model gives them."""
        tokens = self.tokens(item["plain"])
        own = self.encoder(self.tuned.vit, tokens, item["motion"])
        return Features.of(own, self.encoder.tap(tokens)).cpu()

    def halves(self, item: Item) -> list[Features]:
        """As `features`, with the tap alone, for each half of the clips' time."""
        taps = (self.encoder.tap(half).cpu() for half in self.tokens(item["plain"]).chunk(2, 1))
        return [
            Features.of(torch.zeros(len(tap), self.tuned.vit.shape.features), tap) for tap in taps
        ]

    def loss(self, batch: Item, descriptions: dict[int, Tensor]) -> Tensor:
        """`descriptions` are text features, by the clip's place in the batch."""
        tokens, text = self.tokens(batch["plain"]), normalize(self.text(), dim=1)
        features, targets = (
            [self.encoder(self.tuned.vit, tokens, batch["motion"])],
            batch["targets"],
        )
        if self.catcher:
            caught = self.catcher(self.tokens(batch["maps"]), tokens[: len(batch["maps"])])
            features.append(self.encoder(self.tuned.vit, caught, None))
        with torch.autocast(tokens.device.type, enabled=False):
            logits = [self._scale * normalize(own, dim=1) @ text.T for own in features]
            losses = [contrastive_loss(own, targets[: len(own)]) for own in logits]
            if told := list(descriptions):
                words = torch.stack(list(descriptions.values())).to(text)
                losses.append(
                    _ALIGNMENT_WEIGHT * alignment_loss(features[-1][told], words, targets[told])
                )
        return torch.stack(losses).sum()


def train_poker(job: Job) -> Trained:
    described = {} if "reasoner" in job.settings.without else _described(job)
    trained = train_eventbind(job, described, catches="catcher" not in job.settings.without)
    return trained._replace(facts={**trained.facts, "described": len(described)})


def train_eventbind(
    job: Job, described: Mapping[int, Tensor] = {}, *, catches: bool = False
) -> Trained:
    """POKER adds the text features of the rows that are `described`, and its catcher."""
    base, settings, run = job.base, job.settings, job.run
    targets = targets_of(job.samples, base)
    spec = _spec_of(job, int(targets.max()) + 1)
    layers = min(settings.layers or 1, base.backbone.tower.vit.shape.layers)
    sizes = {"labels": len(spec.labels), "layers": layers}
    trained = ActionSpec.parse({"method": settings.method, "without": settings.without, **sizes})
    with run.seeded("start"):
        network = _Network(job, spec, trained, catches=catches)
    clips = ClipSet(job, spec, network.tuned, with_maps=bool(network.catcher))
    network.encoder.motion_mean, network.encoder.motion_scale = clips.motion_statistics()
    trained = trained.changed(tapped=network.encoder.tapped)

    def loss_of(rows: Tensor) -> Tensor:
        told = {
            place: described[row] for place, row in enumerate(rows.tolist()) if row in described
        }
        return network.loss(clips.batch(rows, targets), told)

    @torch.no_grad()
    def encode(rows: Tensor) -> Examples:
        with run.runtime.autocast():
            return Examples.of(
                [[network.features(clips.tensors[row])] for row in rows], targets[rows]
            )

    @torch.no_grad()
    def heads_for(rows: Tensor, strengths: Sequence[float]) -> list[Head]:
        start = ActionScorer.untrained_head(
            network.text().cpu(), base.backbone.logit_scale, spec, trained
        ).eval()
        set_prototypes(start, encode(rows))
        head = _with_probe(
            start, Examples.of([network.halves(clips.tensors[row]) for row in rows], targets[rows])
        )
        return [weakened(head, start, strength) for strength in strengths]

    def judge(learnt: Tensor, held: Tensor) -> HeldOut:
        heads, examples = heads_for(learnt, strengths), encode(held)
        logits = torch.stack([examples.apply(head) for head in heads], 1)
        similarity = examples.apply(heads[0].similarity)
        return HeldOut(logits, examples.targets, similarity, torch.zeros(len(held)))

    strengths = _PROBE_STRENGTHS if trained.tapped else (0,)
    rates: list[tuple[nn.Module, float]] = [(network.tuned, _TOWER_RATE)]
    rates += [
        (part, _NEW_RATE) for part in (network.encoder, network.text, network.catcher) if part
    ]
    verdicts = fit_with_holdout(job, _SCHEDULE, network, rates, loss_of, targets, judge)
    # Where the trained layers are right already, as on pure directions, looks can only mislead.
    errs = any((v.logits[:, 0].argmax(1) != v.targets).double().mean() > 0.05 for v in verdicts)
    choice = choose(base, verdicts, strengths, _PROBE_PRIOR if errs else 0, 0)._replace(
        zero_shot_top1=None
    )
    (head,) = heads_for(torch.arange(len(targets)), [choice.strength])
    familiar = round(choice.familiar - _LIVE_SLACK, 3)
    trained = trained.changed(temperature=choice.temperature, familiar=familiar)
    added = {name: x.cpu().contiguous() for name, x in network.encoder.state_dict().items()}
    parts = {TOWER: network.tuned.weights(), ACTION_FILE: safetensors.torch.save(added)}
    facts = {"labels": list(spec.labels)}
    return Trained(base.remade(spec.changed(head=trained), head, parts), choice, facts)


def _with_probe(start: Head, halves: Examples) -> Head:
    """A closed form on the frozen layers' tap. From halves, it learns what varies in one action."""
    head = copy.deepcopy(start)
    if isinstance(head, LinearHead):
        linear = head.linear
        fit_discriminant(head, halves, unit_margin=True)
        # It takes no side between an action and none.
        best = halves.apply(lambda x: linear(head.linear_inputs(x)).mean(1)[:, :-1].amax(1))
        linear.bias.data[-1] = best.mean()
    return head


def _spec_of(job: Job, labels: int) -> ModelSpec:
    settings, spec = job.settings, job.base.spec
    given = {
        "span_s": settings.span_s or _usual_span_s(job),
        "look": settings.look,
        "frames": settings.frames,
    }
    clip = Clip.parse({name: value for name, value in given.items() if value})
    if clip.look != "stacked" and not job.base.reconstruction:
        raise SettingError("look: reconstructed frames need a model of the style reconstruction")
    return spec.changed(
        labels=spec.labels[:labels],
        prompts=(settings.label_prompt or _PROMPT,),
        fuses=False,
        framing=spec.framing.changed(clip=clip),
    )


def _usual_span_s(job: Job) -> float:
    """The recordings' median length. Longer ones are cut into several clips."""
    some = job.samples[:: len(job.samples) // 50 + 1]
    ends = ([(c.start_us, c.end_us) for c in sample.open(job.options).chunks()] for sample in some)
    median_s = statistics.median((own[-1][1] - own[0][0]) / 1e6 for own in ends)
    return min(max(round(median_s, 2), 0.05), _USUAL_SPAN_S)


def _described(job: Job) -> dict[int, Tensor]:
    """The text features of each row that has a description."""
    texts = descriptions_for(job.samples, job.settings.motions)
    if len(texts) < len(job.samples):
        _log.warning(
            "%d of %d recordings have no description, and train without the reasoner: "
            "see `eventclip describe`",
            len(job.samples) - len(texts),
            len(job.samples),
        )
    features = job.base.backbone.encode_texts(list(texts.values())) if texts else ()
    return dict(zip(texts, features, strict=True))
