"""How long the right label stands, and a wrong one, on real objects that turn before a camera.

    python benchmarks/turntable.py turntable --splits train test --nothing blinking_led.npz

The folder holds SPLIT/OBJECT/RECORDING. Each recording is replayed with default settings.
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from eventclip_ros.cli.options import ReplayOptions, robot_settings
from eventclip_ros.datasets.annotations import Interval
from eventclip_ros.datasets.taught import save_examples
from eventclip_ros.datasets.training_set import plan_teaching
from eventclip_ros.evaluation.metrics import summarise
from eventclip_ros.evaluation.stream import evaluate_stream
from eventclip_ros.models.model import Model
from eventclip_ros.models.store import load_model
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.labels import as_words
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.settings import RecognizerSettings, WindowerSettings
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.training.train import train_folder

LABELS = "person,hand,car,mug,chair,monitor,scissors,phone,computer mouse,box,pencil,box cutter"
# COCO's, less those that LABELS has under any name.
COCO = (
    "bicycle,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,stop sign,"
    "parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,backpack,"
    "umbrella,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,"
    "baseball glove,skateboard,surfboard,tennis racket,bottle,wine glass,fork,knife,spoon,bowl,"
    "banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,couch,potted plant,bed,"
    "dining table,toilet,laptop,remote,keyboard,microwave,oven,toaster,sink,refrigerator,book,"
    "clock,vase,teddy bear,hair drier,toothbrush"
)
UNRELATED = "person,ball,car"
TAUGHT = ("box", "computer mouse", "scissors")


def object_in(file: Path) -> str:
    return as_words(file.parent.name)


def shares(model: Model, file: Path, truth: str, settings: RobotSettings) -> tuple[float, float]:
    """Of the recording's time, that of the label `truth`, and that of any other."""
    chunks = list((recording := open_recording(file)).chunks())
    whole = [Interval(0, (chunks[-1].end_us - chunks[0].start_us) / 1e6 + 1, truth)]
    figures = summarise(evaluate_stream(recording, whole, model, settings))
    return figures["time_right"], figures["time_wrong"]


def show(name: str, files: Sequence[Path], rows: Sequence[Sequence[float]], heading: str) -> None:
    def line(title: str, row: Sequence[float]) -> None:
        print(f"  {title:32}", *(f"{share:6.1%}" for share in row), flush=True)

    print(f"{name}: {heading}")
    for file, row in zip(files, rows, strict=True):
        line("/".join(file.parts[-3:]), row)
    line("mean", np.mean(rows, 0).tolist())


def teach(base: Model, lessons: Sequence[Path], work: Path) -> Model:
    for file in lessons:
        folder = work / "set" / f"my {object_in(file)}"
        save_examples(open_recording(file).chunks(), folder, WindowerSettings())
    plan, out = plan_teaching(work / "set", base.spec.labels), work / "model"
    train_folder(plan, out, RecognizerSettings(), TrainSettings(method="discriminant"))
    return load_model(RecognizerSettings(model=str(out)), reuse=base.backbone)


def show_taught(
    base: Model, names: Sequence[str], files: Sequence[Path], settings: RobotSettings
) -> None:
    lessons = [f for f in files if f.parts[-3] == "train" and object_in(f) in names]
    with tempfile.TemporaryDirectory() as work:
        model = teach(base, lessons, Path(work))
    title = f"Taught {', '.join(names)}"
    if own := [f for f in files if object_in(f) in names and f not in lessons]:
        show(
            title,
            own,
            [shares(model, f, f"my {object_in(f)}", settings) for f in own],
            "right, wrong",
        )
    others = [file for file in files if object_in(file) not in names]
    claims = [
        [sum(shares(model, file, f"my {name}", settings)[0] for name in names)] for file in others
    ]
    show(title, others, claims, "claimed")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", nargs="+", default=["train"])
    parser.add_argument("--nothing", type=Path, nargs="*", default=[], help="show no object")
    parser.add_argument("--rate", type=float, help="run the model exactly so often")
    arguments = parser.parse_args()
    settings = robot_settings(ReplayOptions(rate_hz=arguments.rate))
    files = [f for split in arguments.splits for f in sorted(arguments.folder.glob(f"{split}/*/*"))]
    base = load_model(RecognizerSettings.parse({"labels": LABELS}))
    for name, labels, shown in (
        ("Twelve labels", LABELS, files),
        ("With COCO's", f"{LABELS},{COCO}", files),
        (UNRELATED, UNRELATED, files + arguments.nothing),
    ):
        model = load_model(RecognizerSettings.parse({"labels": labels}), reuse=base.backbone)
        show(
            name,
            shown,
            [shares(model, file, object_in(file), settings) for file in shown],
            "right, wrong",
        )
    for names in [*([name] for name in TAUGHT), TAUGHT]:
        show_taught(base, names, files, settings)


if __name__ == "__main__":
    main()
