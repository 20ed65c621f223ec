"""An action model on its set's test clips, joined into one stream.

    python benchmarks/gestures.py people/test my_model

Clips whose label the model lacks count as untaught.
"""

import argparse
from pathlib import Path

import numpy as np

from eventclip_ros.datasets.annotations import Interval
from eventclip_ros.datasets.folders import find_dataset
from eventclip_ros.evaluation.metrics import summarise
from eventclip_ros.evaluation.stream import evaluate_stream
from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.models.store import load_model
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.robot import RobotSettings


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("model")
    arguments = parser.parse_args()
    samples, settings = (
        find_dataset(arguments.folder, ("test",)).samples,
        RobotSettings.read(None, model=arguments.model),
    )
    chunks, intervals, now_us = [], [], 0
    for n in np.random.default_rng(0).permutation(len(samples)):
        own = list(samples[n].open().chunks())
        events = Events.join([chunk.events for chunk in own])
        chunks.append(Chunk.of(events.shifted(now_us - own[0].start_us), own[0].sensor))
        intervals.append(Interval(now_us / 1e6, chunks[-1].end_us / 1e6, samples[n].label))
        now_us = chunks[-1].end_us + 1
    recording = Recording(arguments.folder, "joined", lambda: iter(chunks))
    results = evaluate_stream(recording, intervals, load_model(settings.recognizer), settings)
    summary = summarise(results)
    for key in ("samples", "detected", "false_triggers", "unknown_samples", "unknown_labelled"):
        print(f"{key:18}{summary[key]}")
    assert results.timeline
    print(f"{'labels given':18}{sum(bool(span.label) for span in results.timeline.said)}")


if __name__ == "__main__":
    main()
