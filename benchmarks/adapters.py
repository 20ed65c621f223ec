"""Print top-1 on a set's test split for each method and number of shots, over three seeds.

python benchmarks/adapters.py ncars --shots 10 50 200
"""

import argparse
import statistics
from pathlib import Path

import torch

from eventclip_ros.models.model import Model
from eventclip_ros.models.store import load_model
from eventclip_ros.recordings.dataset import choose_shots, find_dataset
from eventclip_ros.spec.settings import RecognizerSettings, TrainSettings
from eventclip_ros.training.examples import Examples, load_examples
from eventclip_ros.training.recipes import RECIPES
from eventclip_ros.training.train import train_on

SEEDS = (0, 1, 2)


@torch.no_grad()
def top1(model: Model, test: Examples) -> float:
    head = model.head or model.zero_shot
    hits = sum(int((head(x).argmax(1) == test.targets[which]).sum()) for which, x in test.batches())
    return 100 * hits / len(test.targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train/ and test/")
    parser.add_argument("--shots", type=int, nargs="+", required=True)
    parser.add_argument("--methods", nargs="+", default=["auto", *RECIPES])
    arguments = parser.parse_args()
    dataset = find_dataset(arguments.folder, ("train",))
    base = load_model(RecognizerSettings(labels=dataset.labels))
    train = load_examples(dataset.samples, base, TrainSettings().views)
    test = load_examples(find_dataset(arguments.folder, ("test",)).samples, base, 0)
    row_of = {sample: row for row, sample in enumerate(dataset.samples)}

    print(f"zero-shot: {top1(base, test):.1f}")
    for method in arguments.methods:
        cells = []
        for shots in arguments.shots:
            scores = []
            for seed in SEEDS:
                rows = torch.tensor(
                    [row_of[sample] for sample in choose_shots(dataset, shots, seed)]
                )
                settings = TrainSettings(method=method, seed=seed)
                scores.append(top1(train_on(base, train.subset(rows), settings).model, test))
            cells.append(f"{statistics.mean(scores):.1f} ± {statistics.stdev(scores):.1f}")
        print(f"| `{method}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
