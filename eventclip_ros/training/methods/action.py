"""Trains an action model: EventBind, and POKER on top of it."""

import logging
import statistics
from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from eventclip_ros.datasets.descriptions import descriptions_for
from eventclip_ros.models.action.eventbind import ACTION_FILE, EventBind
from eventclip_ros.models.action.judge import JUDGE_FILE
from eventclip_ros.models.action.scorer import ActionScorer
from eventclip_ros.models.encoders.frames import TOWER
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.head import Head
from eventclip_ros.models.heads.text import label_features
from eventclip_ros.spec.framing import Clip, Framing
from eventclip_ros.spec.heads import ActionSpec
from eventclip_ros.spec.model import ModelSpec
from eventclip_ros.support.errors import SettingError
from eventclip_ros.support.subsampling import middles
from eventclip_ros.training.data.action_rows import descriptor_rows
from eventclip_ros.training.data.clip_set import ClipSet
from eventclip_ros.training.data.examples import targets_of
from eventclip_ros.training.data.tensor_cache import Item
from eventclip_ros.training.engine.holdout import Schedule, fit_with_holdout
from eventclip_ros.training.engine.job import Job, Trained
from eventclip_ros.training.engine.tuned_layers import TunedLayers
from eventclip_ros.training.engine.validation import Choice
from eventclip_ros.training.methods.action_judge import (
    LeftOut,
    Rows,
    fit_judge,
    fit_probe,
    losses_of,
)
from eventclip_ros.training.methods.action_losses import alignment_loss, contrastive_loss
from eventclip_ros.training.methods.catcher import Catcher
from eventclip_ros.training.methods.text_prompts import TextPrompts

_SCHEDULE = Schedule(epochs=8, least_steps=50, batch=18, weight_decay=0.05)
_TOWER_RATE, _NEW_RATE = 3e-5, 1e-3
_ALIGNMENT_WEIGHT = 1.0
_MOST_TRIED = 300
_TEMPERATURE = 1.5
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

    def taps(self, item: Item) -> Tensor:
        """Of a recording's clips, and then of its idle ones."""
        return self.encoder.tap(self.tokens(torch.cat([item["plain"], item["idle"]]))).cpu()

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
    spec = _spec_of(job, targets)
    layers = min(settings.layers or 1, base.backbone.tower.vit.shape.layers)
    sizes = {"labels": len(spec.labels), "layers": layers}
    trained = ActionSpec.parse({"method": settings.method, "without": settings.without, **sizes})
    with run.seeded("start"):
        network = _Network(job, spec, trained, catches=catches)
    clips = ClipSet(job, spec, network.tuned, with_maps=bool(network.catcher))
    network.encoder.motion_mean, network.encoder.motion_scale = clips.motion_statistics()

    def loss_of(rows: Tensor) -> Tensor:
        told = {
            place: described[row] for place, row in enumerate(rows.tolist()) if row in described
        }
        return network.loss(clips.batch(rows, targets), told)

    def head() -> Head:
        text = network.text().detach().cpu()
        return ActionScorer.untrained_head(text, base.backbone.logit_scale, spec, trained).eval()

    @torch.no_grad()
    def judge(_learnt: Tensor, held: Tensor) -> tuple[Tensor, Tensor]:
        """The held-out rows, and the logits of each of their clips."""
        with run.runtime.autocast():
            features = Features.cat([network.features(clips.tensors[row]) for row in held])
        return held, head()(features[:, None])

    rates: list[tuple[nn.Module, float]] = [(network.tuned, _TOWER_RATE)]
    rates += [
        (part, _NEW_RATE) for part in (network.encoder, network.text, network.catcher) if part
    ]
    verdicts = fit_with_holdout(job, _SCHEDULE, network, rates, loss_of, targets, judge)
    rows, probes = _probes(job, spec, network, clips, targets)
    held, logits = verdicts[0] if verdicts else (targets[:0], torch.zeros(0, len(spec.labels) + 1))
    is_held = torch.isin(rows.recordings, held) & (rows.targets < len(spec.labels))
    can_validate = bool(verdicts) and bool(targets.bincount().float().median() > 2)
    fitted, threshold, figures = fit_judge(
        probes,
        rows.targets,
        (logits / _TEMPERATURE).softmax(-1),
        is_held,
        can_validate=can_validate,
    )
    trained = trained.changed(temperature=_TEMPERATURE, threshold=threshold)
    choice = Choice(float(fitted.shares[-1]), _TEMPERATURE, 1.0, figures.pop("top1"))
    added = {name: x.cpu().contiguous() for name, x in network.encoder.state_dict().items()}
    parts = {TOWER: network.tuned.weights(), ACTION_FILE: safetensors.torch.save(added)}
    parts[JUDGE_FILE] = fitted.to_bytes()
    right = logits[:, :-1].argmax(1) == rows.targets[is_held]
    facts = {
        "labels": list(spec.labels),
        "cut": spec.framing.clip and spec.framing.clip.cut,
        "cross_validated": figures,
        "layers_alone_top1": float(right.double().mean()) if len(right) else None,
        "near_chance": _why_near_chance(choice.top1, targets),
    }
    return Trained(base.remade(spec.changed(head=trained), head(), parts), choice, facts)


@torch.no_grad()
def _probes(
    job: Job, spec: ModelSpec, network: _Network, clips: ClipSet, targets: Tensor
) -> tuple[Rows, dict[str, LeftOut]]:
    """Also a row for each clip, in the order of the probes' scores."""
    moves, labels, probes = "motion" not in job.settings.without, len(spec.labels), {}
    rows, is_mirrored = descriptor_rows(
        job, range(len(targets)), targets, spec.framing, augment=moves
    )
    plain = rows.subset(rows.is_plain)
    if moves:
        tries = (fit_probe("descriptor", own, labels) for own in (rows.subset(~is_mirrored), rows))
        probes["descriptor"] = min(tries, key=lambda own: _loss(own, plain))
    if network.encoder.probes:
        with job.run.runtime.autocast():
            taps = torch.cat([network.taps(clips.tensors[row]) for row in range(len(targets))])
        probes["tap"] = fit_probe("tap", plain._replace(parts=[taps]), labels)
    return plain, probes


def _loss(probe: LeftOut, plain: Rows) -> float:
    return float(losses_of(probe.scores, plain.targets).mean())


def _why_near_chance(top1: float | None, targets: Tensor) -> str:
    counts = targets.bincount()
    if top1 is None or len(counts) < 2 or top1 > 1 / len(counts) + 0.3 * (1 - 1 / len(counts)):
        return ""
    if counts.float().median() < 6:
        return "there are too few recordings: take eight or more of each action"
    return "a recording may hold other motion than its action, or be in the wrong folder"


def _spec_of(job: Job, targets: Tensor) -> ModelSpec:
    """Clips are cut in the way that tells the labels apart best."""
    settings, spec = job.settings, job.base.spec
    given = {
        "span_s": settings.span_s or _usual_span_s(job),
        "look": settings.look,
        "frames": settings.frames,
    }
    clip = Clip.parse({name: value for name, value in given.items() if value})
    if clip.look != "stacked" and not job.base.reconstruction:
        raise SettingError("look: reconstructed frames need a model of the style reconstruction")
    labels = int(targets.max()) + 1

    def loss_with(framing: Framing) -> float:
        some = middles(list(range(len(targets))), _MOST_TRIED)
        rows, _ = descriptor_rows(job, some, targets, framing, augment=False)
        return _loss(fit_probe("descriptor", rows, labels), rows)

    cuts = [settings.cut] if settings.cut else ["view", "actor"]
    framings = [spec.framing.changed(clip=clip.changed(cut=cut)) for cut in cuts]
    return spec.changed(
        labels=spec.labels[:labels],
        prompts=(settings.label_prompt or _PROMPT,),
        fuses=False,
        framing=min(framings, key=loss_with) if len(framings) > 1 else framings[0],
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
