"""Print top-1 on a set with RGB partners, as either camera is degraded.

    python benchmarks/fusion.py objects/test --both A --events B --rgb C

The three folders come from `train --method safe`: as it is, `--without rgb` and `--without events`.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from eventclip_ros.datasets.folders import find_dataset
from eventclip_ros.frames.rgb.photo import render_photo, usable_photos
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.sample import cut_sample
from eventclip_ros.recordings.pictures import spread_pictures
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.support.progress import tracked
from eventclip_ros.training.data.degrade import darkened, smeared, thinned


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    for name in ("both", "events", "rgb"):
        parser.add_argument(f"--{name}", required=True)
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    safe = load_model(RecognizerSettings(model=arguments.both))
    events_alone, rgb_alone = (
        load_model(RecognizerSettings(model=folder), reuse=safe.backbone)
        for folder in (arguments.events, arguments.rgb)
    )
    plain, framing = safe.remade(safe.spec.untrained()), safe.spec.framing
    hits: defaultdict[str, list[list[float]]] = defaultdict(list)
    for sample in tracked("Evaluating", find_dataset(arguments.folder, ("test",)).samples):
        cut, (pixels,) = cut_sample(sample.open(), framing), spread_pictures(sample.open(), 1)
        thin = cut._replace(windows=[thinned(window, 0.3, random) for window in cut.windows])
        conditions = {
            "Clear": (cut, pixels),
            "Nearly black and noisy": (cut, darkened(pixels, 0.02, 6, random)),
            "Motion-blurred": (cut, smeared(pixels, 0.2, random)),
            "Absent": (cut, None),
            "Both partly degraded": (thin, smeared(pixels, 0.08, random)),
        }
        for name, (own, picture) in conditions.items():
            events = safe.features(own.views(framing), cache=True)
            rgb = used = None
            if picture is not None:
                rgb = safe.rgb.features([render_photo(picture, framing.size)], cache=True)
                used = rgb if usable_photos([picture], framing.size) else None
            answers = (
                plain.confidences(events),
                None if rgb is None else plain.confidences(None, rgb),
                plain.confidences(events, used),
                events_alone.confidences(events),
                None if rgb is None else rgb_alone.confidences(None, rgb),
                safe.confidences(events, used),
            )
            truth = safe.spec.labels.index(sample.label)
            hits[name].append([np.nan if c is None else c.argmax() == truth for c in answers])
    print("| RGB | Events | RGB | Fused | Events, trained | RGB, trained | SAFE |")
    for name, rows in hits.items():
        cells = (f"{100 * share:.1f}".replace("nan", "") for share in np.mean(rows, 0))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
