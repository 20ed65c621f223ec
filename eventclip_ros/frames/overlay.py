"""The frame with confidence bars beside it."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from eventclip_ros.spec.sensor import Box
from eventclip_ros.spec.tracks import Rectangle, Track

_SIDE, _PANEL, _MARGIN, _ROW, _BARS = 336, 304, 18, 44, 5
_PAPER, _TRACK, _TEXT, _DIM = "#15181e", "#2a303a", "#f2f4f7", "#8b95a5"
_STATE_COLOURS = {"recognized": "#3ecf8e", "unknown": "#f2b84b", "stale": "#f26d6d"}
_COLOURS = ("#3ecf8e", "#5bb8ff", "#f2b84b", "#ff8fd0", "#b79cff", "#6fe3e1")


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
    width = _width_of(frame.size) if frame else _SIDE
    page = Image.new("RGB", (width + _PANEL, _SIDE), _PAPER)
    if frame is not None:
        page.paste(frame.resize((width, _SIDE), Image.Resampling.BILINEAR))
    draw = ImageDraw.Draw(page)
    left, right = width + _MARGIN, width + _PANEL - _MARGIN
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


def draw_boxes(
    frame: Image.Image | None, view: Box, boxes: Iterable[tuple[Rectangle, str, str]]
) -> Image.Image:
    """Each box with its caption and colour, on a picture of that part of the sensor."""
    size = _width_of(view[2:]), _SIDE
    page = (
        frame.convert("RGB").resize(size, Image.Resampling.BILINEAR)
        if frame
        else Image.new("RGB", size, _TRACK)
    )
    draw, scale = ImageDraw.Draw(page), np.array(size) / view[2:]
    for box, caption, colour in boxes:
        left, top = corner = (np.array(box[:2]) - view[:2]) * scale
        draw.rectangle((left, top, *(corner + scale * box[2:])), outline=colour, width=2)
        text = _shortened(caption, 14, size[0] // 2)
        left = min(left, size[0] - (length := _font(14).getlength(text) + 6))
        draw.rectangle((left, top, left + length, top + 18), colour)
        draw.text((left + 3, top + 1), text, _PAPER, _font(14))
    return page


def draw_tracks(frame: Image.Image | None, view: Box, tracks: Sequence[Track]) -> Image.Image:
    boxes = (
        (t.box, f"{t.id} {t.label} {t.confidence:.0%}", _COLOURS[t.id % len(_COLOURS)])
        for t in reversed(tracks)
    )
    return draw_boxes(frame, view, boxes)


def _width_of(size: Sequence[int]) -> int:
    """Even, as a video needs."""
    return 2 * round(_SIDE / 2 * min(max(size[0] / size[1], 0.5), 2.5))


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
