"""The whole job for a recording, from its file to its scores, with nothing cached."""

import os
import tempfile
import time
from collections.abc import Iterator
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
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.classify import classify_recording
from eventclip_ros.pipeline.sample import cut_sample
from eventclip_ros.spec.presets import PRESETS
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.subsampling import middles

_RECORDINGS = 8


def _simulated(folder: Path) -> Iterator[Sample]:
    sensor = Sensor(240, 180)
    for index in range(3):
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

    jobs, times_s = (paper, lambda sample: classify_recording(sample.open(), model)), []
    with tempfile.TemporaryDirectory() as cold, mock.patch.dict(os.environ, EVENTCLIP_CACHE=cold):
        samples = middles(dataset.samples, _RECORDINGS + 1) if dataset else _simulated(Path(cold))
        for sample in samples:
            for job in jobs:
                start_s = time.perf_counter()
                job(sample)
                times_s.append(time.perf_counter() - start_s)
    paper_ms, own_ms = 1000 * np.reshape(times_s, (-1, 2))[1:].mean(0)  # The first warms up.
    baseline = "the paper's frames and ViT-L/14 in eager fp32"
    yield Figure("a whole recording, nothing cached", own_ms, "ms", paper_ms, baseline)
