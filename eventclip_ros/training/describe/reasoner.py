"""POKER's Polarity Motion Reasoner: a vision-language model observes, thinks and synthesises."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from open_clip import SimpleTokenizer
from PIL import Image, ImageDraw

from eventclip_ros.datasets.descriptions import append_description, key_of
from eventclip_ros.datasets.samples import Sample
from eventclip_ros.models.action.polarity import polarity_streams, red_and_blue
from eventclip_ros.pipeline.sample import cut_sample
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.framing import BINS, MOST_SPAN_S, Clip, Framing
from eventclip_ros.spec.labels import as_words
from eventclip_ros.support.progress import tracked
from eventclip_ros.training.describe.vlm import Vlm

_SIDE = 256
_TRIES = 2
# CLIP reads 77 tokens, and SigLIP 64 of another tokenizer's.
_MOST_TOKENS = 56
_LONGEST_WORD = 40
_SCENE = (
    'These are four frames in a row from an event camera that watched "{label}". '
    "Red marks what grew brighter, and blue what grew darker. "
)
_STAGES = {
    "observation": "Which objects or body parts can be seen, and where? Be brief.",
    "thought": "Seen: {observation} How do they move from frame to frame? Be brief.",
    "description": "Seen: {observation} Movement: {thought} Briefly describe this action: {label}.",
}

_log = logging.getLogger(__name__)


def describe_samples(
    samples: Sequence[Sample], vlm: Vlm, name: str, file: Path, options: ReadOptions | None = None
) -> int:
    """Add each sample's description to the file at once. Returns how many the model gave."""
    tokenizer, described = SimpleTokenizer(), 0
    for sample in tracked("Describing", samples):
        sheet, said = polarity_sheet(sample, options), {"label": as_words(sample.label)}
        for stage, question in _STAGES.items():
            answers = (
                " ".join(vlm(sheet, (_SCENE + question).format(**said)).split())
                for _ in range(_TRIES)
            )
            if not (answer := next(filter(None, answers), "")):
                _log.warning("%s: the model's reply is empty", key_of(sample))
                break
            said[stage] = shortened(answer, tokenizer)
        else:
            row = {"recording": key_of(sample), "description": said.pop("description"), **said}
            append_description(file, {**row, "source": "model-labelled", "model": name})
            described += 1
    return described


def shortened(text: str, tokenizer: SimpleTokenizer) -> str:
    """As much as a text encoder reads, in whole sentences if there is one."""
    words = [word[:_LONGEST_WORD] for word in text.split(maxsplit=_MOST_TOKENS)[:_MOST_TOKENS]]
    while len(tokenizer.encode(" ".join(words))) > _MOST_TOKENS:
        words.pop()
    whole = re.match(r".*[.!?](?= |$)", fitting := " ".join(words))
    return whole[0] if whole else fitting


def polarity_sheet(sample: Sample, options: ReadOptions | None = None) -> Image.Image:
    """The recording's quarters as numbered red and blue frames."""
    recording = sample.open(options)
    length_s = sum(chunk.end_us - chunk.start_us for chunk in recording.chunks()) / 1e6
    framing = Framing(clip=Clip(span_s=min(max(length_s, 0.05), MOST_SPAN_S)), max_windows=1)
    (view,) = cut_sample(recording, framing).views(framing)
    streams = polarity_streams(torch.tensor(view.planes[:, BINS:]))
    sheet = Image.new("RGB", (2 * _SIDE, 2 * _SIDE))
    draw = ImageDraw.Draw(sheet)
    for index, frame in enumerate(red_and_blue(streams, _SIDE - 4).permute(0, 2, 3, 1)):
        x, y = index % 2 * _SIDE + 2, index // 2 * _SIDE + 2
        sheet.paste(Image.fromarray(np.ascontiguousarray(frame)), (x, y))
        draw.text((x + 6, y + 2), str(index + 1), "black", font_size=22)
    return sheet
