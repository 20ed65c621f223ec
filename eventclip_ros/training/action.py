"""Trains an action model: EventBind, and POKER on top of it."""

import logging
import statistics

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from eventclip_ros.frames.clip import render_clip, slices_of
from eventclip_ros.frames.render import Planes
from eventclip_ros.models.clip_encoder import slice_frames
from eventclip_ros.models.encoder import TOWER
from eventclip_ros.models.eventbind import ACTION_FILE, EventBind
from eventclip_ros.models.heads import Head
from eventclip_ros.models.motion import motion_of
from eventclip_ros.models.text import label_features
from eventclip_ros.pipeline.sample import cut_sample
from eventclip_ros.recordings.descriptions import descriptions_for
from eventclip_ros.recordings.labelled import Sample
from eventclip_ros.spec.errors import SettingError
from eventclip_ros.spec.framing import Clip
from eventclip_ros.spec.model import ActionSpec, HeadSpec, ModelSpec
from eventclip_ros.training.action_losses import alignment_loss, contrastive_loss
from eventclip_ros.training.catcher import Catcher, map_frames
from eventclip_ros.training.course import Course, take_course
from eventclip_ros.training.examples import Examples, targets_of
from eventclip_ros.training.job import Job, Trained
from eventclip_ros.training.recipes import set_prototypes
from eventclip_ros.training.shelf import Item, Shelf
from eventclip_ros.training.tail import Tail
from eventclip_ros.training.text_prompts import TextPrompts
from eventclip_ros.training.validation import HeldOut, choose

_COURSE = Course(epochs=12, least_steps=80, batch=18, weight_decay=0.05)
_TOWER_RATE, _NEW_RATE, _TEXT_RATE = 3e-5, 1e-3, 1e-3
_ALIGNMENT_WEIGHT = 1.0
_PROMPT = "a video of {}"
_NOTHING = "nothing in particular"
_NOTHING_IN_A_BATCH = 3
_SHIFTED_SHARE = 0.3
_USUAL_SPAN_S = 3.0

_log = logging.getLogger(__name__)


class _Network(nn.Module):
    """All that trains. The last direction of the text stands for no action."""

    def __init__(self, job: Job, spec: ModelSpec, action: ActionSpec, *, catches: bool) -> None:
        super().__init__()
        assert spec.framing.clip is not None
        backbone, labels = job.base.backbone, (*spec.labels, _NOTHING)
        self.tail = Tail(backbone, action.layers)
        self.encoder = EventBind(self.tail.vit.shape, spec.framing.clip, action)
        self.text = TextPrompts(
            backbone.folder, labels, label_features(backbone, spec.changed(labels=labels))
        )
        self.catcher = Catcher(self.tail.vit.shape.width, job.settings.fusion) if catches else None

    def tokens(self, inputs: Tensor) -> Tensor:
        """[B, slices, looks, N, W]"""
        return self.tail.tokens(inputs.flatten(0, 2)).unflatten(0, inputs.shape[:3])

    def forward(self, tokens: Tensor, motion: Tensor | None) -> Tensor:
        return self.encoder(self.tail.vit, tokens, motion)


def train_action(job: Job) -> Trained:
    base, samples, settings, options, run, _ = job
    targets, backbone, poker = targets_of(samples, base), base.backbone, settings.method == "poker"
    labels, shape = base.spec.labels[: int(targets.max()) + 1], backbone.tower.vit.shape
    clip = Clip.parse(
        {"span_s": settings.span_s or _usual_span_s(job), "look": settings.look}
        | ({"frames": settings.frames} if settings.frames else {})
    )
    if clip.look != "stacked" and not base.developer:
        raise SettingError("look: reconstructed frames need a model of the style reconstruction")
    action = ActionSpec.parse(
        {"layers": min(settings.layers or 1, shape.layers), "without": settings.without}
    )
    spec = base.spec.changed(
        labels=labels,
        prompts=(settings.label_prompt or _PROMPT,),
        fuses=False,
        framing=base.spec.framing.changed(clip=clip),
    )
    catches = poker and "catcher" not in settings.without
    described = _described(job) if poker and "reasoner" not in settings.without else {}
    with run.seeded("start"):
        network = _Network(job, spec, action, catches=catches)

    def inputs(frames: Tensor) -> Tensor:
        return network.tail.inputs(frames.flatten(0, 1).numpy()).unflatten(0, frames.shape[:2])

    def item_of(clips: list[Planes]) -> Item:
        slices = [slices_of(planes) for planes in clips]
        return {
            "plain": torch.stack(
                [inputs(slice_frames(s, clip, base.developer, backbone.size)) for s in slices]
            ),
            "motion": torch.stack([motion_of(torch.tensor(s)) for s in slices]),
        }

    def clips_of(sample: Sample) -> list[Planes]:
        return cut_sample(sample.open(options), spec.framing).planes(spec.framing)

    def maps_of(sample: Sample) -> Item:
        frames = (
            map_frames(slices_of(c), settings.fusion, backbone.size) for c in clips_of(sample)
        )
        return {"maps": torch.stack([inputs(own) for own in frames])}

    recipe = (base.encoder.identity, clip, action.layers)
    shelf = Shelf(job, recipe, lambda sample: item_of(clips_of(sample)))
    maps = Shelf(job, (*recipe, settings.fusion == "concatenate"), maps_of) if catches else None
    empty = cut_sample(samples[0].open(options), spec.framing)
    blank = {
        k: x[0].to(run.runtime.device)
        for k, x in item_of([render_clip(empty.windows[0][:0], empty.sensor, clip)]).items()
    }
    motions = torch.cat([shelf[row]["motion"].flatten(0, 1) for row in range(len(samples))]).cpu()
    network.encoder.motion_mean, network.encoder.motion_scale = (
        motions.mean(0),
        motions.std(0) + 0.02,
    )

    def draw(row: Tensor) -> tuple[int, Item]:
        item = shelf[row]
        which = int(torch.randint(len(item["plain"]), ()))
        return which, {name: x[which] for name, x in item.items()}

    def loss_of(rows: Tensor) -> Tensor:
        which, drawn = zip(*map(draw, rows), strict=True)
        clips = [_shifted(item, blank, _slight_shift(clip.frames)) for item in drawn]
        clips += [_nothing(drawn, targets[rows], blank) for _ in range(_NOTHING_IN_A_BATCH)]
        plain, motion = (
            torch.stack([item[name] for item in clips]) for name in ("plain", "motion")
        )
        truths = torch.cat([targets[rows], torch.full([_NOTHING_IN_A_BATCH], len(labels))]).to(
            plain.device
        )
        tokens, text = network.tokens(plain), normalize(network.text(), dim=1)
        features = [network(tokens, motion)]
        if maps and network.catcher:
            own = network.tokens(
                torch.stack([maps[row]["maps"][i] for row, i in zip(rows, which, strict=True)])
            )
            features.append(network(network.catcher(own, tokens[: len(rows)]), None))
        with torch.autocast(plain.device.type, enabled=False):
            losses = [
                contrastive_loss(
                    backbone.logit_scale * normalize(f, dim=1) @ text.T, truths[: len(f)]
                )
                for f in features
            ]
            if told := [i for i, row in enumerate(rows.tolist()) if row in described]:
                words = torch.stack([described[int(rows[i])] for i in told]).to(text)
                losses.append(
                    _ALIGNMENT_WEIGHT * alignment_loss(features[-1][told], words, truths[told])
                )
        return torch.stack(losses).sum()

    head_spec = HeadSpec.parse({"method": settings.method, "labels": len(labels), "action": action})

    @torch.no_grad()
    def encode(rows: Tensor) -> Examples:
        with run.runtime.autocast():
            items = (shelf[row] for row in rows)
            return Examples.of(
                [[network(network.tokens(i["plain"]), i["motion"]).cpu()] for i in items],
                targets[rows],
            )

    @torch.no_grad()
    def head_for(rows: Tensor) -> Head:
        head = Head(network.text().cpu(), backbone.logit_scale, spec, head_spec).eval()
        set_prototypes(head, encode(rows))
        return head

    def judge(learnt: Tensor, held: Tensor) -> HeldOut:
        head, examples = head_for(learnt), encode(held)
        logits = examples.apply(head)[:, None]
        return HeldOut(
            logits, examples.targets, examples.apply(head.similarity), torch.zeros(len(held))
        )

    rates = [(network.tail, _TOWER_RATE), (network.encoder, _NEW_RATE), (network.text, _TEXT_RATE)]
    rates += [(network.catcher, _NEW_RATE)] if network.catcher and network.catcher.router else []
    verdicts = take_course(job, _COURSE, network, rates, loss_of, targets, judge)
    choice = choose(base, verdicts, [1], 1, 1)._replace(zero_shot_top1=None)
    head_spec = head_spec.changed(temperature=choice.temperature, familiar=choice.familiar)
    head = head_for(torch.arange(len(targets)))
    added = {name: x.cpu().contiguous() for name, x in network.encoder.state_dict().items()}
    parts = {TOWER: network.tail.weights(), ACTION_FILE: safetensors.torch.save(added)}
    facts = {"labels": list(labels), "span_s": clip.span_s} | (
        {"described": len(described)} if poker else {}
    )
    return Trained(base.remade(spec.changed(head=head_spec), head, parts), choice, facts)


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
    features = job.base.backbone.encode_texts(list(texts.values())) if texts else np.empty(0)
    return dict(zip(texts, torch.tensor(features), strict=True))


def _slight_shift(frames: int) -> int:
    """A live clip seldom begins just where an action does."""
    return (
        int(torch.randint(2, ())) * 2 - 1 if frames > 2 and torch.rand(()) < _SHIFTED_SHARE else 0
    )


def _shifted(item: Item, blank: Item, slices: int) -> Item:
    """Later or earlier, with stillness in the gap. No augmentation mirrors or reverses."""
    count = len(item["plain"])
    return {
        k: torch.cat([blank[k], x, blank[k]])[count - slices :][:count] for k, x in item.items()
    }


def _nothing(drawn: tuple[Item, ...], targets: Tensor, blank: Item) -> Item:
    """A clip of no action: the very start or end of one, or a slice each of different ones."""
    count, order = len(blank["plain"]), torch.randperm(len(drawn))
    firsts = list({int(targets[i]): drawn[i] for i in order}.values())
    if len(firsts) < max(count, 3) or torch.rand(()) < 0.5:
        shift = count - int(torch.randint(count // 4 + 1, ()))
        return _shifted(drawn[order[0]], blank, shift * (int(torch.randint(2, ())) * 2 - 1))
    return {k: torch.stack([firsts[i][k][i] for i in range(count)]) for k in blank}
