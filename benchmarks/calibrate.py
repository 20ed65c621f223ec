"""Fit a preset's calibration to labelled sets, and print it.

    python benchmarks/calibrate.py objects/train mixture ncars/train turntable/train \\
        --weights 3 1 1 6 --shots 5 3 300 1

Each set is scored against random vocabularies of 3, 12 and 50 of all the sets' labels, which lack a
quarter of its own. A recording of several seconds counts at each tick of a stream.
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize

from eventclip_ros.datasets.folders import choose_shots, find_dataset
from eventclip_ros.datasets.samples import Sample
from eventclip_ros.decision.calibration import Match, zero_shot_confidences
from eventclip_ros.frames.rgb.photo import render_photo
from eventclip_ros.models.features import Features
from eventclip_ros.models.model import Model
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.evidence import Evidence
from eventclip_ros.pipeline.sample import cut_sample
from eventclip_ros.pipeline.windower import Windower
from eventclip_ros.recordings.pictures import spread_pictures
from eventclip_ros.spec.labels import CATCH_ALLS, as_words
from eventclip_ros.spec.model import Calibration
from eventclip_ros.spec.presets import for_rgb
from eventclip_ros.spec.settings import RecognizerSettings, WindowerSettings
from eventclip_ros.support.progress import tracked
from eventclip_ros.training.data.degrade import spoilt

SIZES = (3, 12, 12, 50) * 6
KNOWN_SHARE = 0.75
STREAM_US = 3_000_000
FITTED = ("temperature", "slope", "background_weight", "offset", "vagueness_weight")
Seen = list[tuple[str, Features]]


class Episode(NamedTuple):
    """A set against one vocabulary. A target of -1 is an unknown class."""

    logits: NDArray[np.float64]
    match: Match
    targets: NDArray[np.int64]

    def loss(self, calibration: Calibration) -> float:
        confidences = zero_shot_confidences(self.logits, self.match, calibration)
        chances = np.c_[confidences, 1 - confidences.sum(1)][
            np.arange(len(self.targets)), self.targets
        ]
        return float(-np.log(chances.clip(1e-6)).mean())


def encode(model: Model, index: int, sample: Sample) -> Iterator[Features]:
    """Of the RGB pictures, every second one is dark or smeared."""
    framing, chunks = model.spec.framing, list(sample.open().chunks())
    if model.spec.fuses:
        (pixels,) = spread_pictures(sample.open(), 1)
        pixels = spoilt(pixels, np.random.default_rng(index)) if index % 2 else pixels
        yield model.rgb.features([render_photo(pixels, framing.size)], cache=True)
    elif chunks[-1].end_us - chunks[0].start_us < STREAM_US:
        yield model.features(cut_sample(sample.open(), framing).views(framing), cache=True)
    else:
        windower, evidence = (
            Windower(WindowerSettings(rate_hz=5), framing),
            Evidence(model.spec, None),
        )
        for window in (tick.window for chunk in chunks for tick in windower.push(chunk)):
            if window:
                yield evidence.add(window, model.features([window.view], cache=True)[0])


@torch.no_grad()
def episode(
    model: Model, seen: Seen, pool: list[str], size: int, random: np.random.Generator
) -> Episode:
    own = [label for label in random.permutation(pool).tolist() if label in dict(seen)]
    chosen = [label for label in own if random.random() < KNOWN_SHARE][: size - 1]
    others = [label for label in random.permutation(pool).tolist() if label not in own]
    labels = (chosen + others)[:size]
    by_text = model.remade(model.spec.changed(labels=labels)).by_text
    zero_shot, parts = by_text.rgb if model.spec.fuses else by_text.events, []
    for _, group in itertools.groupby(seen, key=lambda pair: len(pair[1])):
        logits = zero_shot(features := Features.stack([features for _, features in group]))
        match = zero_shot.match(features, logits)
        parts.append([logits.numpy(), *(np.broadcast_to(x, len(logits)) for x in match)])
    # In float32, the small steps of the optimiser would change nothing.
    all_logits, *matches = (np.concatenate(own, dtype=float) for own in zip(*parts, strict=True))
    targets = np.array([labels.index(label) if label in labels else -1 for label, _ in seen])
    return Episode(all_logits, Match(*matches), targets)


def fit(start: Calibration, episodes: list[tuple[float, Episode]]) -> Calibration:
    def calibration(values: NDArray[np.float64]) -> Calibration:
        return start.changed(**dict(zip(FITTED, values.tolist(), strict=True)))

    def loss(values: NDArray[np.float64]) -> float:
        return sum(weight * own.loss(calibration(values)) for weight, own in episodes)

    bounds = [(0.1, None), (0.1, None), *[(None, None)] * 3]
    best = minimize(loss, [getattr(start, name) for name in FITTED], bounds=bounds).x
    return calibration(best.round(3))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--weights", type=float, nargs="+", required=True)
    parser.add_argument("--shots", type=int, nargs="+", required=True)
    parser.add_argument("--model", default="default")
    parser.add_argument("--rgb", action="store_true", help="of the RGB branch")
    arguments, random = parser.parse_args(), np.random.default_rng(0)

    datasets = [find_dataset(folder, ("train",)) for folder in arguments.folders]
    pool = sorted({as_words(label) for own in datasets for label in own.labels} - {*CATCH_ALLS})
    model = load_model(
        RecognizerSettings(model=arguments.model, labels=tuple(pool)), fuses=arguments.rgb
    )
    episodes = []
    for dataset, weight, shots in zip(datasets, arguments.weights, arguments.shots, strict=True):
        samples = tracked("Encoding", list(enumerate(choose_shots(dataset, shots, 0))))
        seen = [(as_words(s.label), own) for n, s in samples for own in encode(model, n, s)]
        seen.sort(key=lambda pair: len(pair[1]))
        episodes += [(weight, episode(model, seen, pool, size, random)) for size in SIZES]
    print(repr(fit((for_rgb(model.spec) if arguments.rgb else model.spec).calibration, episodes)))


if __name__ == "__main__":
    main()
