"""Copy a labelled set onto a noisy 1280×720 sensor, each object a tenth of its width.

python benchmarks/small_objects.py objects/test small && eventclip evaluate small
"""

import argparse
from pathlib import Path

import numpy as np

from eventclip_ros.datasets.folders import find_dataset
from eventclip_ros.events.events import Events
from eventclip_ros.recordings.formats import open_recording

WIDTH, HEIGHT, SIDE, NOISE_HZ = 1280, 720, 128, 0.1


def shrunk(events: Events, random: np.random.Generator) -> Events:
    """The longer side becomes SIDE pixels, with as many events in each pixel as before."""
    scale = SIDE / max(events.box()[2:])
    events = events[random.random(len(events)) < scale**2]
    x, y = (
        scale * (column + random.random(len(events))) + random.integers(side - SIDE)
        for column, side in ((events.x, WIDTH), (events.y, HEIGHT))
    )
    end_us = int(events.t_us[-1])
    count = int(NOISE_HZ * WIDTH * HEIGHT * end_us / 1e6)
    noise = Events.of(*(random.integers(limit, size=count) for limit in (WIDTH, HEIGHT, 2, end_us)))
    both = Events.join([Events.of(x, y, events.on, events.t_us), noise])
    return both[np.argsort(both.t_us, kind="stable")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    for path, label, *_ in find_dataset(arguments.folder, ("test",)).samples:
        events = Events.join([chunk.events for chunk in open_recording(path).chunks()])
        x, y, on, t_us = shrunk(events, random).columns
        (folder := arguments.out / label).mkdir(parents=True, exist_ok=True)
        np.savez(folder / path.stem, x=x, y=y, p=on, t_us=t_us, width=WIDTH, height=HEIGHT)


if __name__ == "__main__":
    main()
