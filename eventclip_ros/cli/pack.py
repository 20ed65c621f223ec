"""`eventclip pack`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json

EXAMPLE = "--labels cat,mug --out my_model"


def pack(
    out: options.Out,
    choice: options.ModelOptions,
    onnx: Annotated[Path | None, Option(help="Also write the image encoder here, as ONNX.")] = None,
    detect: Annotated[bool, Option("--detect", help="With the detector, for boxes.")] = False,
    json: options.Json = False,
) -> None:
    """Write a model folder with the backbone in it, for a robot that has no network."""
    settings = options.robot_settings(choice).recognizer
    from eventclip_ros.spec.manifest import check_replaceable

    check_replaceable(out)
    options.check_outputs([onnx], inputs=[])
    from eventclip_ros.models.store import load_model, save_model

    loaded = load_model(settings)
    detector = None
    if detect:
        from eventclip_ros.models.detection.store import load_detector

        detector = load_detector(loaded).owl.copy_to
    save_model(loaded, out, pack=True, detector=detector)
    if onnx:
        from eventclip_ros.models.export import export_encoder

        export_encoder(loaded, onnx)
    if json:
        print_json({"model": str(out.resolve()), "labels": list(loaded.spec.labels)})
    else:
        print(f"Wrote {out}. Copy it to the robot, and launch with model:=PATH.")
