"""From a ROS image's bytes to RGB pixels, for live messages and for bags."""

import re
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from eventclip_ros.support.errors import PacketError

# Channels, and the conversion. OpenCV names a Bayer pattern by its second row and column.
_LAYOUTS = {
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
}
_OTHER_NAMES = {
    "8UC1": "mono8",
    "8UC3": "bgr8",
    "8UC4": "bgra8",
    **dict.fromkeys(("yuv422", "uyvy"), "uyvy8"),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), "yuyv8"),
}


def _layout(encoding: str) -> tuple[int, int | None, int]:
    """Channels, conversion, and bytes in a channel."""
    match = re.fullmatch(r"(\D+)(8|16)", _OTHER_NAMES.get(encoding, encoding))
    if not match or match[1] not in _LAYOUTS:
        raise PacketError(f"the encoding {encoding!r:.40} is no grey, colour, Bayer or YUV picture")
    return (*_LAYOUTS[match[1]], int(match[2]) // 8)


def plain_rows(image: Any) -> NDArray[Any]:
    """An `Image`'s values [H, W, C], without padding, in this machine's byte order."""
    channels, _, size = _layout(image.encoding)
    data, row = np.frombuffer(image.data, np.uint8), image.width * channels * size
    if not 0 < row <= image.step or not 0 < image.height * image.step <= len(data):
        raise PacketError(
            f"{len(data)} bytes make no {image.width}x{image.height} {image.encoding}"
        )
    rows = data[: image.height * image.step].reshape(image.height, -1)[:, :row]
    values = np.ascontiguousarray(rows).view(f"{'<>'[bool(image.is_bigendian)]}u{size}")
    return values.astype(f"u{size}", copy=False).reshape(image.height, image.width, channels)


def to_rgb(values: NDArray[Any], encoding: str) -> NDArray[Any]:
    """[H, W, 3], of the same depth."""
    conversion = _layout(encoding)[1]
    try:
        return values if conversion is None else cv2.cvtColor(values, conversion)
    except cv2.error as error:
        raise PacketError(f"{list(values.shape)} values make no {encoding} picture") from error


def decompressed_to_rgb(values: NDArray[Any] | None, image_format: str) -> NDArray[Any]:
    """From what OpenCV decoded of a `CompressedImage`, whose format may begin with an encoding."""
    if values is None:
        raise PacketError(f"a picture of the format {image_format!r:.40} cannot be decoded")
    grey = image_format.partition(";")[0] if image_format.startswith("bayer") else "mono8"
    return to_rgb(values, grey if values.ndim == 2 else "bgr8")
