import numpy as np
from PIL import Image

from eventclip_ros.frames.overlay import draw_overlay


def test_the_overlay_shows_the_frame_and_a_bar_as_long_as_the_confidence():
    def longest_green_row(confidence):
        page = draw_overlay(
            Image.new("L", (8, 8), 99), "recognized", "x" * 200, [("x" * 200, confidence)], "", 0.1
        )
        assert page.getpixel((5, 5)) == (99, 99, 99)
        return (np.asarray(page)[70:] == (0x3E, 0xCF, 0x8E)).all(-1).sum(1).max()

    assert abs(longest_green_row(1.0) / longest_green_row(0.5) - 2) < 0.05


def test_the_reason_and_the_threshold_are_drawn():
    def page(reason, threshold):
        return draw_overlay(None, "unknown", "", [("mug", 0.4)], reason, threshold).tobytes()

    assert len({page("", 0.8), page("too low", 0.8), page("", 0.6)}) == 3
