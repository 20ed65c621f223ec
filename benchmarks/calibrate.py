"""Fit a preset's calibration to a labelled set of many classes, and print it.

    python benchmarks/calibrate.py objects/train --model default --shots 10

Each recording is scored against the whole vocabulary, and against random halves of it, in which
half of the recordings are of unknown classes.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize

from eventclip_ros.datasets.folders import choose_shots, find_dataset
from eventclip_ros.datasets.samples import Sample
from eventclip_ros.decision.calibration import Floats, zero_shot_confidences
from eventclip_ros.evaluation.metrics import auroc
from eventclip_ros.frames.rgb.photo import render_photo
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.head import direction_of
from eventclip_ros.models.heads.zero_shot import ZeroShot
from eventclip_ros.models.model import Model
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.sample import cut_sample
from eventclip_ros.recordings.pictures import spread_pictures
from eventclip_ros.spec.model import Calibration
from eventclip_ros.spec.presets import for_rgb
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.support.progress import tracked
from eventclip_ros.training.data.degrade import spoilt

HALVES = 10
BACKGROUND_WEIGHT = 0.5
# Confidences are right on average when about this share of what is seen is outside the vocabulary.
UNKNOWN_SHARE = 0.2
# The threshold lets this share of unknown objects through, with room for chance below a tenth.
UNKNOWN_LABELLED = 0.07


class Episode:
    """All recordings against one vocabulary. A target of -1 is an unknown class."""

    def __init__(
        self, model: Model, labels: list[str], samples: list[Features], truths: list[str]
    ) -> None:
        spec = for_rgb(model.spec) if model.spec.fuses else model.spec
        references = (
            model.reconstruction.reference_frames()
            if model.reconstruction and not spec.fuses
            else []
        )
        zero_shot = ZeroShot(model.backbone, spec.changed(labels=labels), references)
        self.logits, self.match, self.background = map(
            torch.cat, zip(*map(zero_shot.evidence, samples), strict=True)
        )
        self.targets = np.array([labels.index(t) if t in labels else -1 for t in truths])

    def confidences(self, calibration: Calibration) -> Floats:
        return zero_shot_confidences(self.logits, self.match, self.background, calibration)

    def loss(self, calibration: Calibration) -> float:
        confidences = self.confidences(calibration)
        chances = np.c_[confidences, 1 - confidences.sum(1)][
            np.arange(len(self.targets)), self.targets
        ]
        weights = np.where(self.targets < 0, 2 * UNKNOWN_SHARE, 1)
        return float(np.average(-np.log(chances.clip(1e-9)), weights=weights))


def fit(whole: Episode, halves: list[Episode]) -> Calibration:
    def calibration(values: NDArray[np.float64]) -> Calibration:
        temperature, slope, offset = map(float, values.round(3))
        return Calibration(
            temperature=abs(temperature),
            slope=abs(slope),
            offset=offset,
            background_weight=BACKGROUND_WEIGHT,
        )

    def loss(values: NDArray[np.float64]) -> float:
        return whole.loss(calibration(values)) + float(
            np.mean([e.loss(calibration(values)) for e in halves])
        )

    start = float((whole.match - BACKGROUND_WEIGHT * whole.background).quantile(0.05))
    return calibration(minimize(loss, [1, 1, start], method="Nelder-Mead").x)


def encode(model: Model, index: int, sample: Sample) -> Features:
    """Of the RGB pictures, every second one is dark or smeared."""
    framing = model.spec.framing
    if not model.spec.fuses:
        return model.features(cut_sample(sample.open(), framing).views(framing), cache=True)
    (pixels,) = spread_pictures(sample.open(), 1)
    pixels = spoilt(pixels, np.random.default_rng(index)) if index % 2 else pixels
    return model.rgb.features([render_photo(pixels, framing.size)], cache=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--shots", type=int)
    parser.add_argument("--rgb", action="store_true", help="of the RGB branch")
    arguments = parser.parse_args()
    dataset = find_dataset(arguments.folder, ("train",))
    chosen = choose_shots(dataset, arguments.shots, 0)
    model = load_model(
        RecognizerSettings(model=arguments.model, labels=dataset.labels), fuses=arguments.rgb
    )
    truths = [sample.label for sample in chosen]
    samples = [encode(model, *each)[None] for each in tracked("Encoding", list(enumerate(chosen)))]

    random, labels = np.random.default_rng(0), list(dataset.labels)
    if arguments.rgb:  # A picture spoilt past recognition shows nothing that is known.
        alone = Episode(model, labels, samples, truths)
        for index in np.flatnonzero(alone.logits.argmax(1).numpy() != alone.targets):
            truths[index] = "" if index % 2 else truths[index]
    halves = [
        Episode(model, random.permutation(labels)[: len(labels) // 2].tolist(), samples, truths)
        for _ in range(HALVES)
    ]
    whole = Episode(model, labels, samples, truths)
    calibration = fit(whole, halves)
    confidences = np.concatenate([episode.confidences(calibration) for episode in halves])
    targets, best = np.concatenate([episode.targets for episode in halves]), confidences.max(1)
    threshold = max(np.quantile(best[targets < 0], 1 - UNKNOWN_LABELLED), 0.5)

    directions = torch.cat([direction_of(sample.embedding) for sample in samples])
    means = torch.stack([direction_of(directions[whole.targets == k]) for k in range(len(labels))])
    own = torch.tensor(whole.targets)[:, None] == torch.arange(len(labels))
    to_others = (directions @ means.T).masked_fill(own, 0).amax(1)
    print(
        repr(
            calibration.changed(
                threshold=round(threshold, 2), familiar=round(float(to_others.quantile(0.95)), 3)
            )
        )
    )

    right = (confidences.argmax(1) == targets) & (best >= threshold)
    plain = whole.confidences(calibration)
    top1, sure = np.mean(plain.argmax(1) == whole.targets), plain.max(1).mean()
    print(f"whole vocabulary: top-1 {top1:.3f}, mean confidence {sure:.3f}")
    separation = auroc(best[targets >= 0].tolist(), best[targets < 0].tolist())
    few = [
        Episode(model, random.permutation(labels)[:5].tolist(), samples, truths)
        for _ in range(HALVES)
    ]
    lenient = model.spec.changed(
        labels=labels[:5], calibration=calibration.changed(threshold=threshold)
    ).threshold
    passed = np.concatenate(
        [e.confidences(calibration).max(1)[e.targets < 0] >= lenient for e in few]
    )
    print(f"five labels: threshold {lenient:.2f}, unknown labelled {passed.mean():.3f}")
    print(f"halves: AUROC {separation:.3f}, labelled rightly {right[targets >= 0].mean():.3f}")


if __name__ == "__main__":
    main()
