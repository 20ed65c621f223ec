"""Print top-1 on a set's test split for each method and number of shots, over three seeds.

python benchmarks/adapters.py ncars --shots 10 50 200
"""

import argparse
import statistics
from pathlib import Path

import torch

from eventclip_ros.datasets.folders import choose_shots, find_dataset
from eventclip_ros.models.store import load_model
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.training.data.examples import load_examples
from eventclip_ros.training.engine.fitting import ADAPTERS
from eventclip_ros.training.engine.job import Job
from eventclip_ros.training.engine.run import Run
from eventclip_ros.training.methods.adapters import encode_for, train_on

SEEDS = (0, 1, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train/ and test/")
    parser.add_argument("--shots", type=int, nargs="+", required=True)
    parser.add_argument("--methods", nargs="+", default=list(ADAPTERS))
    arguments = parser.parse_args()
    dataset, unseen = (find_dataset(arguments.folder, (split,)) for split in ("train", "test"))
    plain = load_model(RecognizerSettings(labels=dataset.labels))
    row_of = {sample: row for row, sample in enumerate(dataset.samples)}

    for method in arguments.methods:
        settings, cells = TrainSettings(method=method), []
        base, train = encode_for(Job(plain, dataset.samples, settings), method)
        test = load_examples(unseen.samples, base, 0)
        for shots in arguments.shots:
            scores = []
            for seed in SEEDS:
                rows = torch.tensor([row_of[s] for s in choose_shots(dataset, shots, seed)])
                head = train_on(base, train.subset(rows), method, Run(seed)).model.head
                assert head is not None
                scores.append(
                    100 * float((test.apply(head).argmax(1) == test.targets).double().mean())
                )
            cells.append(f"{statistics.mean(scores):.1f} ± {statistics.stdev(scores):.1f}")
        print(f"| `{method}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
