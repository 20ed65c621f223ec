"""`model.json`: how a model folder describes itself."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from eventclip_ros.spec.errors import ModelError, SettingError
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.model import ModelSpec

DESCRIPTION = "model.json"
FORMAT_VERSION = 2


class FolderSpec(ModelSpec):
    """A model's description, and what ties it to the files beside it."""

    format_version: Literal[1, 2]
    backbone_fingerprint: str
    checksums: dict[str, str]
    """SHA-256 of every other file, by its path within the folder."""


def read_description(folder: Path) -> FolderSpec:
    try:
        values = json.loads((folder / DESCRIPTION).read_bytes())
        if (version := values["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise ModelError(
                f"model: {folder} has format version {version}, and this release reads 1 to "
                f"{FORMAT_VERSION}.\nUpgrade eventclip_ros."
            )
        values["framing"] = stored_framing(values["framing"])
        return FolderSpec.parse(values)
    except (OSError, ValueError, KeyError, TypeError, SettingError) as error:
        raise ModelError(f"model: {folder / DESCRIPTION} is not valid: {error}") from error


def stored_framing(values: Mapping[str, Any]) -> Framing:
    """Format 1 has no revision, and means the first."""
    return Framing.parse({"revision": 1, **values})


def checksum(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(1 << 22):
            digest.update(block)
    return digest.hexdigest()


def verify_files(folder: Path, description: FolderSpec) -> None:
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
    if (folder / DESCRIPTION).is_file():
        own = {DESCRIPTION, *read_description(folder).checksums}
    files = [folder] if folder.is_file() else (f for f in folder.rglob("*") if not f.is_dir())
    if other := next((f for f in files if f.relative_to(folder).as_posix() not in own), None):
        raise ModelError(
            f"out: {other} is no part of a model, and would be lost: give a new folder"
        )
    return (folder / DESCRIPTION).read_bytes() if own else b""
