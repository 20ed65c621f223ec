"""Trains SAFE's network, with either modality dropped or degraded at random."""

from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot

from eventclip_ros.datasets.samples import Sample
from eventclip_ros.decision.fusion import fuse
from eventclip_ros.frames.rgb.photo import usable_photos
from eventclip_ros.models.encoders.frames import TOWER
from eventclip_ros.models.encoders.rgb import RGB_TOWER
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.head import direction_of
from eventclip_ros.models.heads.safe import MODALITIES, SAFE_FILE, Safe
from eventclip_ros.models.heads.text import label_features
from eventclip_ros.models.model import Model
from eventclip_ros.recordings.pictures import spread_pictures
from eventclip_ros.spec.heads import SafeSpec
from eventclip_ros.spec.model import Tap
from eventclip_ros.support.errors import RecordingError
from eventclip_ros.training.data.augment import flipped
from eventclip_ros.training.data.degrade import spoilt, thinned
from eventclip_ros.training.data.examples import cut_of, seed_of, targets_of
from eventclip_ros.training.data.tensor_cache import Item, TensorCache
from eventclip_ros.training.engine.fitting import fresh_head
from eventclip_ros.training.engine.holdout import Schedule, fit_with_holdout
from eventclip_ros.training.engine.job import Job, Trained
from eventclip_ros.training.engine.tuned_layers import TunedLayers
from eventclip_ros.training.engine.validation import HeldOut, choose

_FRAMES = 5
_SMALL = (Schedule(epochs=12, least_steps=200, batch=32, weight_decay=0.05), 1e-3)
_PAPER = (Schedule(epochs=50, least_steps=1, batch=16, weight_decay=0.01), 8e-6)
_SMALL_WIDTH, _SMALL_GRID = 128, 2
_STRENGTHS = (0, 0.25, 0.5, 0.75, 1, 1.5, 2)
_ABSENT = -1
# Which view of the events and of the RGB a recording is shown in, and how often.
_CONDITIONS = ((0, 0), (0, 1), (0, _ABSENT), (1, 1), (1, 0), (_ABSENT, 0))
_SHARES = (0.25, 0.25, 0.2, 0.1, 0.1, 0.1)


_Shown = tuple[Features, Features, Tensor]


class _Network(nn.Module):
    """The network, any trainable towers, and each recording's views in both modalities."""

    def __init__(self, job: Job, base: Model, safe: Safe, layers: int) -> None:
        super().__init__()
        self.safe, self._job, self._base = safe, job, base
        self.towers = [TunedLayers(base.backbone, layers) for _ in MODALITIES if layers]
        self._registered = nn.ModuleList(self.towers)
        key = ("safe", base.encoder.identity, base.spec.framing, layers, job.views)
        self.tensors = TensorCache(job, key, self._make)

    def _make(self, sample: Sample) -> Item:
        base, views, framing = self._base, self._job.views, self._base.spec.framing
        cut = cut_of(sample, base, self._job.options)
        events, random = [plain := cut.views(framing)], np.random.default_rng(seed_of(plain))
        windows = [thinned(w, random.uniform(0.1, 0.6), random) for w in cut.windows]
        events.append(flipped(cut._replace(windows=windows), 2).views(framing))
        pictures = spread_pictures(sample.open(self._job.options), framing.max_windows)
        rgb = [usable_photos(pictures, framing.size)]
        for seed in random.integers(1 << 62, size=views):
            rgb.append(
                usable_photos(
                    (spoilt(p, np.random.default_rng(seed)) for p in pictures), framing.size
                )
            )
        item = {}
        branches: tuple[Any, ...] = (
            (base.features, base.by_text.events, events),
            (base.rgb.features, base.by_text.rgb, rgb),
        )
        for kind, (encode, zero_shot, own) in enumerate(branches):
            for view, shown in filter(lambda pair: pair[1], enumerate(own)):
                features = encode(shown, cache=not self.towers)
                item[f"by_text {kind} {view}"] = torch.tensor(
                    zero_shot.confidences(features[None])[0]
                )
                if self.towers:
                    frames = np.stack(shown) if kind else base.frames(shown)
                    item[f"{kind} {view}"] = self.towers[kind].inputs(frames)
                else:
                    item[f"{kind} {view}"], item[f"tap {kind} {view}"] = (
                        features.embedding,
                        features.tap,
                    )
        return item

    def show(self, row: Tensor, views: tuple[int, int]) -> _Shown:
        """Both modalities' features [T], zeros if absent, and their fused confidences."""
        item, without = self.tensors[row], self.safe.without
        keys = [f"{kind} {view}" for kind, view in enumerate(views)]
        there = [
            k in item and name not in without for k, name in zip(keys, MODALITIES, strict=True)
        ]
        if not any(there):
            kind = int("events" in without and "1 0" in item)
            keys[kind], there[kind] = f"{kind} 0", True
        features = [
            self._features(item, kind, keys[kind]) if there[kind] else None for kind in (0, 1)
        ]
        blank = next(filter(None, features))[:1].map(torch.zeros_like)
        by_text = [
            item[f"by_text {k}"].cpu().numpy() if given else None
            for k, given in zip(keys, there, strict=True)
        ]
        fused = torch.tensor(fuse(*by_text)[: len(self.safe.text)]).to(blank.embedding)
        return features[0] or blank, features[1] or blank, fused

    def _features(self, item: Item, kind: int, key: str) -> Features:
        if self.towers:
            return self.towers[kind](item[key], self._base.spec.tap)
        return Features.of(item[key], item[f"tap {key}"])


def train_safe(job: Job) -> Trained:
    settings, run, shape = job.settings, job.run, job.base.backbone.tower.vit.shape
    if all(next(sample.open(job.options).pictures(), None) is None for sample in job.samples):
        raise RecordingError(
            "none of the recordings has RGB, or a picture or video with its stem beside it.\n"
            "Add those, or take another method."
        )
    paper, targets = settings.size == "paper", targets_of(job.samples, job.base)
    layers, labels = settings.layers or (shape.layers if paper else 0), int(targets.max()) + 1
    # What a tuned tower says with no head is no longer zero-shot.
    without = tuple(dict.fromkeys((*settings.without, "zero-shot"))) if layers else settings.without
    width = shape.width if paper else _SMALL_WIDTH
    sizes = {"labels": labels, "width": width, "token_width": shape.width}
    spec = SafeSpec.parse({"method": settings.method, "without": without, **sizes})
    model_spec = job.base.spec.changed(
        tap=Tap(layers=shape.layers, grid=shape.grid if paper else _SMALL_GRID),
        framing=job.base.spec.framing.changed(max_windows=settings.frames or _FRAMES),
        fuses=True,
    )
    base = job.base.remade(model_spec)
    head = fresh_head(base, spec)
    prompts = (settings.label_prompt,) if settings.label_prompt else model_spec.rgb_prompts
    with run.seeded("start"):
        safe = Safe(
            spec, label_features(base.backbone, model_spec.changed(prompts=prompts))[:labels]
        )
        network = _Network(job, base, safe, layers)

    with torch.no_grad(), run.runtime.autocast():
        network.to(run.runtime.device)
        some = [
            network.show(row, (0, 0))
            for row in torch.arange(0, len(targets), len(targets) // 100 + 1)
        ]
        safe.events.standardise(Features.stack([events.mean(0) for events, _, _ in some]))
        safe.rgb.standardise(Features.stack([rgb.mean(0) for _, rgb, _ in some]))

    def logits_of(shown: list[_Shown]) -> tuple[Tensor, Tensor]:
        events, rgb, fused = zip(*shown, strict=True)
        means = (Features.stack([x.mean(0) for x in own]) for own in (events, rgb))
        return safe.prior(torch.stack(fused)), safe.residual(*means)

    def loss_of(rows: Tensor) -> Tensor:
        shown = []
        for row, index in zip(
            rows, torch.multinomial(torch.tensor(_SHARES), len(rows), True), strict=True
        ):
            events, rgb = _CONDITIONS[index]
            shown.append(
                network.show(row, (events, rgb + int(torch.randint(job.views, ())) * (rgb == 1)))
            )
        prior, residual = logits_of(shown)
        return cross_entropy(prior + residual, targets[rows].to(prior.device))

    def directions(shown: list[_Shown]) -> Tensor:
        """[N, modalities, D]"""
        return torch.stack(
            [torch.stack([direction_of(x.embedding.cpu()) for x in own[:2]]) for own in shown]
        )

    @torch.no_grad()
    def prototypes(rows: Tensor) -> Tensor:
        seen = torch.cat([directions([network.show(row, (0, 0))]) for row in rows])
        members = one_hot(targets[rows], labels).float()
        return normalize(torch.einsum("nk,nmd->mkd", members, seen), dim=-1)

    @torch.no_grad()
    def judge(learnt: Tensor, held: Tensor) -> list[tuple[tuple[int, int], HeldOut]]:
        """Each with its condition."""
        means, results = prototypes(learnt), []
        for views in _CONDITIONS:
            for rows in held.split(schedule.batch):
                shown = [network.show(row, views) for row in rows]
                prior, residual = (x.cpu() for x in logits_of(shown))
                logits = torch.stack([prior + strength * residual for strength in strengths], 1)
                similarity = torch.einsum("nmd,mkd->nmk", directions(shown), means).amax((1, 2))
                known = torch.stack([own[2].sum() for own in shown]).cpu()
                results.append((views, HeldOut(logits, targets[rows], similarity, known)))
        return results

    strengths = (1,) if "zero-shot" in without else _STRENGTHS
    schedule, rate = _PAPER if paper else _SMALL
    rates = [(safe, rate), *((tuned, _PAPER[1]) for tuned in network.towers)]
    verdicts = fit_with_holdout(job, schedule, network, rates, loss_of, targets, judge)
    results = [result for own in verdicts for result in own]
    choice = choose(base, [held for _, held in results], strengths, 0, 1)
    # Events alone must show a gain of their own.
    alone = choose(
        base,
        [held for views, held in results if views == (0, _ABSENT)],
        strengths,
        0,
        choice.strength,
    )
    head.prototypes, safe.rgb_prototypes = prototypes(torch.arange(len(targets)))
    safe.strengths = torch.tensor([min(alone.strength, choice.strength), choice.strength]).float()
    parts = {
        SAFE_FILE: safetensors.torch.save(
            {k: x.cpu().clone() for k, x in safe.state_dict().items()}
        )
    }
    parts |= {
        name: tuned.weights()
        for name, tuned in zip((TOWER, RGB_TOWER), network.towers, strict=False)
    }
    spec = spec.changed(temperature=choice.temperature, familiar=choice.familiar)
    choice = choice._replace(zero_shot_top1=None) if len(strengths) == 1 else choice
    return Trained(base.remade(model_spec.changed(head=spec), head, parts), choice)
