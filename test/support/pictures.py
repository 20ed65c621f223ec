import numpy as np

ORANGE = (220, 120, 20)
ENCODINGS = [
    f"{layout}{bits}"
    for layout in (
        "mono",
        "rgb",
        "bgr",
        "rgba",
        "bgra",
        "bayer_rggb",
        "bayer_bggr",
        "bayer_gbrg",
        "bayer_grbg",
    )
    for bits in (8, 16)
]


def image_fields(encoding, big_endian=False, colour=ORANGE):
    """Of an 8×6 `Image` in one colour, with five bytes of padding after each row."""
    layout, deep = encoding.rstrip("168"), encoding.endswith("16")
    level = dict(zip("rgba", (*colour, 255), strict=True))
    if layout.startswith("bayer"):
        values = np.tile(np.reshape([level[c] for c in layout[-4:]], (2, 2)), (3, 4))
    else:
        values = np.tile([level[c] for c in layout.replace("mono", "r")], (6, 8))
    rows = (values << 8 * deep).astype(f"{'<>'[big_endian]}u{1 + deep}").view(np.uint8)
    data = np.pad(rows, ((0, 0), (0, 5)))
    return {
        "height": 6,
        "width": 8,
        "encoding": encoding,
        "is_bigendian": int(big_endian),
        "step": data.shape[1],
        "data": data.tobytes(),
    }
