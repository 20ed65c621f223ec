from types import SimpleNamespace

import numpy as np
import pytest

from eventclip_ros.frames.colour import plain_rows, to_rgb
from eventclip_ros.frames.photo import render_photo
from eventclip_ros.spec.errors import PacketError
from support.pictures import ENCODINGS, ORANGE, image_fields


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_with_padded_rows_gives_its_colour(encoding, big_endian):
    image = SimpleNamespace(**image_fields(encoding, big_endian))
    frame = render_photo(to_rgb(plain_rows(image), encoding), 16)
    assert np.allclose(frame.T, ORANGE[0] if "mono" in encoding else ORANGE, atol=1)


def test_twelve_bits_at_the_low_end_of_sixteen_are_not_black():
    assert render_photo(np.full((4, 4), 200 << 4, np.uint16), 16).min() == 200


@pytest.mark.parametrize(
    ("change", "cause"), [({"encoding": "32FC1"}, "32FC1"), ({"height": 99}, "bytes make no")]
)
def test_depth_images_and_short_data_are_refused(change, cause):
    with pytest.raises(PacketError, match=cause):
        plain_rows(SimpleNamespace(**image_fields("rgb8") | change))
