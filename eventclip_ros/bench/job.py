"""The whole job for a recording, from its file to its scores, with nothing cached."""

import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from eventclip_ros.bench.encoder import eager_tower
from eventclip_ros.bench.figure import Figure
from eventclip_ros.bench.paper_frames import paper_frame
from eventclip_ros.bench.scene import patchwork
from eventclip_ros.bench.setup import Setup
from eventclip_ros.datasets.folders import find_dataset
from eventclip_ros.datasets.samples import Sample
from eventclip_ros.datasets.taught import write_example
from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.models.runtime.threads import side_by_side
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.classify import classify_recording
from eventclip_ros.pipeline.sample import cut_sample
from eventclip_ros.spec.presets import PRESETS
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.subsampling import middles

_ONE_BY_ONE, _IN_A_FOLDER, _TURN = 8, 100, 50
_BASELINE = "the paper's frames and ViT-L/14 in eager fp32"


def _simulated(folder: Path) -> Iterator[Sample]:
    sensor = Sensor(240, 180)
    for index in range(4):
        events = Events.join([chunk.events for chunk in patchwork(sensor, 0.3 + index / 10)])
        write_example(Chunk.of(events, sensor), file := folder / f"{index}.npz")
        yield Sample(file, "")


def measure(setup: Setup) -> Iterator[Figure]:
    dataset = setup.folder and find_dataset(setup.folder, ("test",))
    model = load_model(setup.recognizer.changed(labels=dataset.labels if dataset else ()))
    model.warm_up()
    tower = eager_tower("paper", model.backbone.runtime.device)

    def paper(sample: Sample) -> None:
        cut = cut_sample(sample.open(), PRESETS["paper"].framing)
        frames = np.stack([paper_frame(events, cut.sensor) for events in cut.windows])
        tower(torch.tensor(frames).permute(0, 3, 1, 2) / 255)

    def own(sample: Sample) -> None:
        classify_recording(sample.open(), model)

    def together(job: Callable[[Sample], None], batch: Sequence[Sample]) -> None:
        side_by_side("Timing", job, batch, model.backbone.runtime, shown=False)

    def paper_in_turn(batch: Sequence[Sample]) -> None:
        for sample in batch:
            paper(sample)

    def mean_ms(batches: Iterable[Sequence[Sample]]) -> tuple[float, float]:
        """Ours and the paper's take turns. The paper's counts with its better use of the cores."""
        jobs: list[Callable[[Sequence[Sample]], None]] = [
            partial(together, own),
            partial(together, paper),
            paper_in_turn,
        ]
        times_s, count = np.zeros(len(jobs)), 0
        with (
            tempfile.TemporaryDirectory() as cold,
            mock.patch.dict(os.environ, EVENTCLIP_CACHE=cold),
        ):
            for batch in batches:
                for n, job in enumerate(jobs):
                    start_s = time.perf_counter()
                    job(batch)
                    times_s[n] += time.perf_counter() - start_s
                count += len(batch)
        own_ms, *paper_ms = 1000 * times_s / count
        return own_ms, min(paper_ms)

    with tempfile.TemporaryDirectory() as work:
        samples = dataset.samples if dataset else list(_simulated(Path(work)))
        mean_ms([samples[:1]])  # Warms up.
        own_ms, paper_ms = mean_ms([sample] for sample in middles(samples, _ONE_BY_ONE))
        yield Figure("a whole recording, nothing cached", own_ms, "ms", paper_ms, _BASELINE)
        chosen = middles(samples, _IN_A_FOLDER)
        own_ms, paper_ms = mean_ms(chosen[at : at + _TURN] for at in range(0, len(chosen), _TURN))
        yield Figure(f"each of a folder of {len(chosen)}", own_ms, "ms", paper_ms, _BASELINE)
