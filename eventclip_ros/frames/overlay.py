"""The frame with confidence bars beside it."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

_SIDE, _PANEL, _MARGIN, _ROW, _BARS = 336, 304, 18, 44, 5
_PAPER, _TRACK, _TEXT, _DIM = "#15181e", "#2a303a", "#f2f4f7", "#8b95a5"
_STATE_COLOURS = {"recognized": "#3ecf8e", "unknown": "#f2b84b", "stale": "#f26d6d"}


def as_image(frame: NDArray[np.uint8]) -> Image.Image:
    """A frame [1 or 3, H, W] as a picture."""
    return Image.fromarray(frame[0] if len(frame) == 1 else frame.transpose(1, 2, 0))


def draw_overlay(
    frame: Image.Image | None,
    state: str,
    label: str,
    ranking: Sequence[tuple[str, float]],
    reason: str,
    threshold: float,
) -> Image.Image:
    """An RGB picture of the frame, the state and its reason, and the best confidences."""
    page = Image.new("RGB", (_SIDE + _PANEL, _SIDE), _PAPER)
    if frame is not None:
        page.paste(frame.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR))
    draw = ImageDraw.Draw(page)
    left, right = _SIDE + _MARGIN, _SIDE + _PANEL - _MARGIN
    colour = _STATE_COLOURS.get(state, _DIM)
    draw.text((left, 12), _shortened(label or state, 28, right - left), colour, _font(28))
    draw.text((left, 50), _shortened(reason, 14, right - left), _DIM, _font(14))
    mark = left + round(threshold * (right - left))
    if ranking:
        draw.text((right, _SIDE - 28), f"threshold {threshold:.0%}", _DIM, _font(14), anchor="ra")
    for row, (name, confidence) in enumerate(ranking[:_BARS]):
        top = 80 + row * _ROW
        draw.text((left, top), _shortened(name, 17, right - left - 56), _TEXT, _font(17))
        draw.text((right, top), f"{confidence:.0%}", _DIM, _font(17), anchor="ra")
        draw.rectangle((left, top + 26, right, top + 33), _TRACK)
        if length := round(confidence * (right - left)):
            draw.rectangle(
                (left, top + 26, left + length, top + 33), colour if name == label else _DIM
            )
        draw.line((mark, top + 22, mark, top + 37), _TEXT)
    return page


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _shortened(text: str, size: int, width: int) -> str:
    if _font(size).getlength(text) <= width:
        return text
    text = text[:60]
    while _font(size).getlength(f"{text}...") > width:
        text = text[:-1]
    return f"{text}..."
