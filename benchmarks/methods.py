"""Print top-1 on a set's test split for variants of `eventclip train`, which share their encoding.

    python benchmarks/methods.py actions --model fast --seeds 3 "method=poker without=catcher" ...

A variant's words are options. Repeat `without` for several parts.
"""

import argparse
import math
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from eventclip_ros.datasets.folders import find_dataset
from eventclip_ros.datasets.training_set import plan_training_set
from eventclip_ros.evaluation.folder import evaluate_folder
from eventclip_ros.evaluation.metrics import summarise
from eventclip_ros.models.store import load_model, save_model
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.training.engine.job import Job
from eventclip_ros.training.engine.run import Run
from eventclip_ros.training.train import train_model


def settings_of(variant: str) -> TrainSettings:
    pairs = [word.split("=", 1) for word in variant.split()]
    values: dict[str, Any] = {name: value.replace("+", " ") for name, value in pairs}
    return TrainSettings.parse(values | {"without": [v for name, v in pairs if name == "without"]})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds train/ and test/")
    parser.add_argument("variants", nargs="+")
    parser.add_argument("--model", default="default")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--out", type=Path, help="keep each variant's last model here, by number")
    arguments = parser.parse_args()
    test = find_dataset(arguments.folder, ("test",))
    base = load_model(RecognizerSettings(model=arguments.model, labels=test.labels))

    base = base.remade(base.spec.untrained())

    with tempfile.TemporaryDirectory() as scratch:
        for number, variant in enumerate(arguments.variants):
            scores, started_s = [], time.monotonic()
            for seed in range(arguments.seeds):
                settings = settings_of(variant).changed(seed=seed)
                samples = plan_training_set(arguments.folder, (), settings).samples
                run = Run(
                    seed, runtime=base.backbone.runtime, folder=Path(scratch), save_every_s=math.inf
                )
                model, choice, facts, _ = train_model(Job(base, samples, settings, run=run))
                scores.append(100 * summarise(evaluate_folder(test, model))["top1"])
                print(f"{scores[-1]:.1f} {choice} {facts}", file=sys.stderr)
            if arguments.out:
                save_model(model, arguments.out / str(number))
            spread = f" ± {statistics.stdev(scores):.1f}" if len(scores) > 1 else ""
            seconds = (time.monotonic() - started_s) / len(scores)
            print(
                f"| `{variant}` | {statistics.mean(scores):.1f}{spread} | {seconds:.0f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()
