"""Descriptions of recordings' motion: a JSON object on each line, which people may edit."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from eventclip_ros.datasets.samples import Sample
from eventclip_ros.support.errors import RecordingError

DESCRIPTIONS = "descriptions.jsonl"


def key_of(sample: Sample) -> str:
    """Names a sample wherever its set is copied to."""
    name = f"{sample.path.parent.name}/{sample.path.name}"
    return f"{name}@{sample.span_us[0]}" if sample.span_us else name


def read_descriptions(file: Path) -> dict[str, str]:
    """By key. An emptied description counts as none, and of two the later stands."""
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise RecordingError(f"{file}: its text is not UTF-8; save it as that") from error
    texts = {}
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                row = json.loads(line)
                texts[row["recording"].strip()] = row["description"].strip()
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise RecordingError(
                f'{file}, line {number} is no JSON object with a "recording" and a "description".\n'
                "Mend or remove it."
            ) from error
    return {key: text for key, text in texts.items() if text}


def append_description(file: Path, row: Mapping[str, str]) -> None:
    """In one write, so that an interruption loses nothing."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a+b", buffering=0) as stream:
        stream.seek(max(stream.tell() - 1, 0))
        start = "" if stream.read(1) in (b"", b"\n") else "\n"
        stream.write(f"{start}{json.dumps(row, ensure_ascii=False)}\n".encode())


def descriptions_for(samples: Sequence[Sample], file: Path | None) -> dict[int, str]:
    """By the sample's index."""
    texts = read_descriptions(file) if file else {}
    return {row: texts[key] for row, key in enumerate(map(key_of, samples)) if key in texts}
