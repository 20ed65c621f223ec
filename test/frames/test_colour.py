from types import SimpleNamespace

import numpy as np
import pytest

from eventclip_ros.frames.rgb.colour import plain_rows, to_rgb
from eventclip_ros.frames.rgb.photo import render_photo, usable_photos
from eventclip_ros.recordings.pictures import open_picture
from eventclip_ros.support.errors import PacketError
from eventclip_ros.training.data.degrade import darkened, smeared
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


def test_dark_blank_and_smeared_pictures_are_not_used_but_dim_ones_are(data):
    pixels = np.asarray(open_picture(min((data / "caltech101/train/chair").iterdir())))
    random = np.random.default_rng(0)
    usable = [pixels, darkened(pixels, 0.2, 4, random), smeared(pixels, 0.03, random)]
    hopeless = [0 * pixels, darkened(pixels, 0.01, 6, random), smeared(pixels, 0.3, random)]
    assert (len(usable_photos(usable, 224)), len(usable_photos(hopeless, 224))) == (3, 0)
