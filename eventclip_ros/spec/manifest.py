"""`model.json`: how a model folder describes itself."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.methods import METHODS
from eventclip_ros.spec.model import ModelSpec
from eventclip_ros.support.errors import ModelError, SettingError

MANIFEST = "model.json"
DETECTOR = "detector"
BACKBONE = "backbone"
FORMAT_VERSION = 3


class Manifest(ModelSpec):
    """A model's description, and what ties it to the files beside it."""

    format_version: Literal[1, 2, 3]
    backbone_fingerprint: str
    checksums: dict[str, str]
    """SHA-256 of every other file, by its path within the folder."""

    @property
    def packed(self) -> bool:
        return any(name.startswith(f"{BACKBONE}/") for name in self.checksums)


def read_manifest(folder: Path) -> Manifest:
    try:
        values = json.loads((folder / MANIFEST).read_bytes())
        if (version := values["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise ModelError(
                f"model: {folder} has format version {version}, and this release reads 1 to "
                f"{FORMAT_VERSION}.\nUpgrade eventclip_ros."
            )
        values["framing"] = stored_framing(values["framing"])
        if version < 3 and values.get("head"):
            values["head"] = _tagged(values["head"])
        return Manifest.parse(values)
    except (OSError, ValueError, KeyError, TypeError, SettingError) as error:
        raise ModelError(f"model: {folder / MANIFEST} is not valid: {error}") from error


def _tagged(head: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 gave every head the fields of all methods, some of them nested."""
    flat = head | {"adapter": head.get("adapter") or head["method"]}
    flat |= head.get("safe") or head.get("action") or {}
    return {name: flat[name] for name in METHODS[head["method"]].spec.model_fields if name in flat}


def stored_framing(values: Mapping[str, Any]) -> Framing:
    """Format 1 has no revision, and means the first."""
    return Framing.parse({"revision": 1, **values})


def checksum(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(1 << 22):
            digest.update(block)
    return digest.hexdigest()


def verify_files(folder: Path, description: Manifest) -> None:
    for name, expected in description.checksums.items():
        if not (file := folder / name).is_file() or checksum(file) != expected:
            raise ModelError(
                f"model: {file} is missing or fails its checksum.\n"
                "Copy the whole folder again, or make it anew."
            )


def check_replaceable(folder: Path) -> bytes:
    """Refuse to write a model over anything but an earlier one. Returns that one's description."""
    if not folder.exists():
        return b""
    own = set()
    if (folder / MANIFEST).is_file():
        own = {MANIFEST, *read_manifest(folder).checksums}
    files = [folder] if folder.is_file() else (f for f in folder.rglob("*") if not f.is_dir())
    if other := next((f for f in files if f.relative_to(folder).as_posix() not in own), None):
        raise ModelError(
            f"out: {other} is no part of a model, and would be lost: give a new folder"
        )
    return (folder / MANIFEST).read_bytes() if own else b""


def summarise_model(folder: Path) -> dict[str, Any]:
    """What `eventclip info` says of a folder, once its checksums have passed."""
    verify_files(folder, spec := read_manifest(folder))
    return {
        "format_version": spec.format_version,
        "backbone": spec.backbone,
        "packed": spec.packed,
        "with_detector": any(name.startswith(f"{DETECTOR}/") for name in spec.checksums),
        "method": spec.head.method if spec.head else "zero-shot",
        "trained_labels": spec.trained_labels,
        "text_labels": spec.labels[len(spec.trained_labels) :],
        "style": spec.framing.style,
        "uses_rgb": spec.fuses,
        "threshold": round(spec.threshold, 3),
        "megabytes": round(sum((folder / name).stat().st_size for name in spec.checksums) / 1e6),
    }
