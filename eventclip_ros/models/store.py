"""Models from presets and folders, and into folders."""

import json
import logging
import shutil
from collections.abc import Callable
from pathlib import Path

import safetensors
import safetensors.torch
import torch

from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.backbone.download import backbone_folder
from eventclip_ros.models.encoders.frames import Parts
from eventclip_ros.models.encoders.reconstruction import (
    SHAPES,
    WEIGHTS,
    Reconstruction,
    shipped_weights,
)
from eventclip_ros.models.heads.familiarity import FAMILIARITY_FILE
from eventclip_ros.models.heads.head import Head
from eventclip_ros.models.model import Model, scorer_class
from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.spec.manifest import (
    BACKBONE,
    DETECTOR,
    FORMAT_VERSION,
    MANIFEST,
    Manifest,
    check_replaceable,
    checksum,
    stored_framing,
    verify_files,
)
from eventclip_ros.spec.model import ModelSpec
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.support.atomic import draft_of
from eventclip_ros.support.errors import ModelError

_HEAD = "head.safetensors"
_PART_SUFFIXES = (".safetensors", ".onnx")


_log = logging.getLogger(__name__)


def load_model(
    settings: RecognizerSettings, *, reuse: Backbone | None = None, fuses: bool | None = None
) -> Model:
    """Load what the settings name. `reuse` saves loading a backbone that is in memory already.

    `fuses` says whether recordings' RGB is used. Unless given, the model or an `rgb_topic` does.
    """
    spec, folder = settings.model_spec(), settings.model_folder
    spec = spec.changed(fuses=(spec.fuses or bool(settings.rgb_topic)) if fuses is None else fuses)
    runtime = Runtime.choose(settings.device, settings.precision)
    if settings.threads:
        torch.set_num_threads(settings.threads)
    packed = False
    if folder and isinstance(spec, Manifest):
        verify_files(folder, spec)
        packed = spec.packed

    source = folder / BACKBONE if folder and packed else backbone_folder(spec.backbone)
    backbone = reuse if reuse and reuse.is_from(source, runtime) else Backbone(source, runtime)
    # A packed backbone has just passed its checksums.
    if (
        isinstance(spec, Manifest)
        and not packed
        and spec.backbone_fingerprint != backbone.fingerprint
    ):
        raise ModelError(
            f"model: {folder} was made with other weights than those of {spec.backbone}"
        )
    settings.warn_of_unused_wordings(spec.labels)
    spec = spec.changed(framing=spec.framing.changed(size=backbone.size))

    reconstruction = None
    if spec.framing.style == "reconstruction":
        weights = (folder / WEIGHTS).read_bytes() if folder else shipped_weights()
        shapes = (folder / SHAPES).read_bytes() if folder and (folder / SHAPES).exists() else b""
        reconstruction = Reconstruction(weights, runtime, spec.framing, shapes)
    head = (
        _read_head(folder / _HEAD, spec, backbone)
        if folder and isinstance(spec, Manifest) and spec.head
        else None
    )
    stored = spec.checksums if isinstance(spec, Manifest) else {}
    names = (n for n in stored if n.endswith(_PART_SUFFIXES) and "/" not in n)
    parts = {
        n: (folder / n).read_bytes() for n in names if folder and n not in (_HEAD, WEIGHTS, SHAPES)
    }
    if spec.head and spec.head.takes_text_labels and FAMILIARITY_FILE not in parts:
        _log.warning(
            "%s was trained without negatives, and may claim other objects. Retrain it with "
            "`eventclip teach --model default`, or `eventclip train SET --out %s`.",
            folder,
            folder,
        )
    return Model(spec, backbone, reconstruction, head, parts)


def save_model(
    model: Model,
    folder: Path,
    *,
    pack: bool = False,
    detector: Callable[[Path], None] | None = None,
    notes: Parts | None = None,
    replacing: bytes | None = None,
) -> None:
    """Write a folder, whole or not at all, with `notes` for people. Packed models stay packed.

    `replacing` is what `check_replaceable` found there when the work began. `detector` writes
    the detector into the folder that it is given.
    """

    def check() -> None:
        if check_replaceable(folder) not in (b"", replacing) and replacing is not None:
            raise ModelError(f"out: another model has been written to {folder} meanwhile")

    check()
    spec, source = model.spec, model.backbone.folder
    fingerprint = (
        spec.backbone_fingerprint if isinstance(spec, Manifest) else model.backbone.fingerprint
    )
    with draft_of(folder, check) as draft:
        draft.mkdir()
        if model.reconstruction:
            (draft / WEIGHTS).write_bytes(model.reconstruction.weights)
            (draft / SHAPES).write_bytes(model.reconstruction.shapes)
        for name, content in {**model.parts, **(notes or {})}.items():
            (draft / name).write_bytes(content)
        if model.head:
            tensors = {
                name: tensor.contiguous() for name, tensor in model.head.state_dict().items()
            }
            (draft / _HEAD).write_bytes(
                safetensors.torch.save(tensors, _trained_for(spec, fingerprint))
            )
        if pack or (source.parent / MANIFEST).exists():
            model.by_text.rgb  # noqa: B018 (Its prompts then go along, too.)
            model.backbone.copy_to(draft / BACKBONE)
        if detector:
            detector(draft / DETECTOR)
        elif (source.parent / MANIFEST).exists() and (source.parent / DETECTOR).is_dir():
            shutil.copytree(source.parent / DETECTOR, draft / DETECTOR)
        if Path(spec.backbone).expanduser() == source:
            spec = spec.changed(backbone=str(source.resolve()))
        files = sorted(file for file in draft.rglob("*") if file.is_file())
        description = Manifest.parse(
            {
                **dict(spec),
                "format_version": FORMAT_VERSION,
                "backbone_fingerprint": fingerprint,
                "checksums": {file.relative_to(draft).as_posix(): checksum(file) for file in files},
            }
        )
        (draft / MANIFEST).write_text(description.model_dump_json(indent=2), encoding="utf-8")


def _trained_for(spec: ModelSpec, fingerprint: str) -> dict[str, str]:
    """What a head is tied to. Its shapes would also fit other backbones, labels and frames."""
    assert spec.head is not None
    return {
        "backbone": fingerprint,
        "labels": json.dumps(spec.labels[: spec.head.labels]),
        "framing": spec.framing.model_dump_json(),
        "method": spec.head.method,
    }


def _read_head(file: Path, spec: Manifest, backbone: Backbone) -> Head:
    with safetensors.safe_open(file, "pt") as stored:
        metadata = stored.metadata() or {}
    for what, expected in _trained_for(spec, spec.backbone_fingerprint).items():
        given = metadata.get(what, "{}")
        if what == "framing":  # A later release may add fields, whose defaults keep its meaning.
            given = stored_framing(json.loads(given)).model_dump_json()
        if given != expected:
            raise ModelError(f"model: {file} was trained with other {what} than {MANIFEST} names")
    tensors = safetensors.torch.load(file.read_bytes())
    assert spec.head is not None
    head = scorer_class(spec.head).untrained_head(
        tensors["text"], backbone.logit_scale, spec, spec.head
    )
    head.load_state_dict(tensors)
    return head.eval()
