"""`eventclip describe`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json
from eventclip_ros.support.errors import ModelError, SettingError

EXAMPLE = "my_gestures/"
_LOCAL = "HuggingFaceTB/SmolVLM-256M-Instruct"


def describe(
    folder: Annotated[Path, Argument(help="LABEL/RECORDING")],
    *,
    out: Annotated[Path | None, Option(help="If not descriptions.jsonl in that folder.")] = None,
    vlm: Annotated[str, Option(help=f"The model's name, if not {_LOCAL}.")] = "",
    server: Annotated[
        str, Option(metavar="URL", help="Send frames to an OpenAI-compatible API.")
    ] = "",
    reply_s: Annotated[float, Option(min=0.01, help="How long to wait for the server.")] = 120.0,
    shots: Annotated[int | None, Option(min=1, help="Those that train would take.")] = None,
    seed: Annotated[int, Option(min=0, help="Chooses the shots.")] = 0,
    hardware: options.RuntimeOptions,
    files: options.FileOptions,
    json: options.Json = False,
) -> None:
    """Have a vision-language model describe each recording's motion, for --method poker."""
    recognizer, reading = options.robot_settings(hardware).recognizer, files.reading()

    from eventclip_ros.datasets.descriptions import DESCRIPTIONS, key_of, read_descriptions
    from eventclip_ros.datasets.folders import choose_shots, find_dataset

    if server and not (vlm and server.startswith(("http://", "https://"))):
        raise SettingError(
            "server: give its URL, as in http://HOST:8000/v1, and its model as --vlm"
        )
    dataset = find_dataset(folder, ("train",))
    file, samples = out or dataset.root / DESCRIPTIONS, choose_shots(dataset, shots, seed)
    known = read_descriptions(file) if file.exists() else {}
    described = 0
    if new := [sample for sample in samples if key_of(sample) not in known]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()  # A folder that cannot be written is better refused before the work.
        from eventclip_ros.models.runtime.runtime import Runtime
        from eventclip_ros.training.describe.reasoner import describe_samples
        from eventclip_ros.training.describe.vlm import local_vlm, server_vlm

        name, runtime = vlm or _LOCAL, Runtime.choose(recognizer.device, recognizer.precision)
        model = server_vlm(server, name, reply_s) if server else local_vlm(name, runtime)
        described = describe_samples(new, model, name, file, reading)
    if described < len(new):
        raise ModelError(
            f"{len(new) - described} of {len(new)} recordings got an empty reply.\n"
            f"The others are in {file}: run this again for the rest."
        )
    if json:
        print_json({"file": str(file), "described": described, "kept": len(samples) - len(new)})
    else:
        print(f"Added {described} model-labelled descriptions to {file}. They may be edited.")
