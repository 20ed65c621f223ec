"""What a tower does between its products, each in one pass over a token where torch takes many."""

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.jit import float_kernel

Floats = NDArray[np.float32]
GAIN = 16
"""`to_levels` makes each row so much longer."""


@float_kernel
def to_levels(x: Floats, most: int, zero: int, levels: NDArray[np.uint8]) -> Floats:
    """Fill `levels` with the rotated rows, from `zero - most` to `zero + most`. Gives their steps.

    The rotation shares any value among 256 of them.
    """
    steps = np.empty(len(x), np.float32)
    row, spare = np.empty(x.shape[1], np.float32), np.empty(x.shape[1], np.float32)
    bits = row.view(np.int32)  # Sizes compare as their bits do, and integers compare on vectors.
    for n in range(len(x)):
        _hadamard(x[n], spare)
        _hadamard(spare, row)
        _hadamard(row, spare)
        _hadamard(spare, row)
        largest = np.int32(0)
        for i in range(len(row)):
            largest = max(largest, np.int32(bits[i] & 0x7FFFFFFF))
        steps[n] = max(float(np.int32(largest).view(np.float32)), 1e-12) / most
        out, scale, shift = levels[n], np.float32(1) / steps[n], np.float32(256.5 + zero)
        for i in range(len(row)):
            out[i] = np.int32(row[i] * scale + shift) & 0xFF
    return steps


@float_kernel
def _hadamard(row: Floats, out: Floats) -> None:
    """Sums and differences of the row's quarters, which make it twice as long."""
    n = len(row) // 4
    for i in range(4 * n, len(row)):
        out[i] = 2 * row[i]
    first, second, third, fourth = row[:n], row[n:], row[2 * n :], row[3 * n :]
    for i in range(n):
        a, b = first[i] + second[i], first[i] - second[i]
        c, d = third[i] + fourth[i], third[i] - fourth[i]
        out[4 * i], out[4 * i + 1], out[4 * i + 2], out[4 * i + 3] = a + c, b + d, a - c, b - d


@float_kernel
def from_sums(
    sums: Floats, offsets: Floats, steps: Floats, bias: Floats, gate: tuple[float, float]
) -> None:
    """In place. Unless `gate` is zero, y then becomes y · sigmoid(gate[0] · y + gate[1] · y³)."""
    linear, cubic = np.float32(gate[0]), np.float32(gate[1])
    for n in range(len(sums)):
        row, step = sums[n], steps[n]
        for i in range(len(row)):
            row[i] = (row[i] - offsets[i]) * step + bias[i]
        if linear:
            for i in range(len(row)):
                y = row[i]
                row[i] = y / (np.float32(1) + _exp(-y * (linear + cubic * y * y)))


@float_kernel
def softmax_bf16(x: NDArray[np.uint16], scale: float) -> None:
    """In place, of each row times `scale`. A bf16 is the upper half of an fp32."""
    width = x.shape[1]
    row = np.empty(width + -width % 16, np.float32)  # Whole vectors leave no slow remainder.
    bits, factor = row.view(np.int32), np.float32(scale)
    for n in range(len(x)):
        given, row[width:] = x[n], -1e30
        for i in range(width):
            bits[i] = np.int32(given[i]) << 16
        largest = np.int32(-(1 << 31))
        for i in range(len(row)):
            largest = max(largest, _in_order(bits[i]))
        top, total = np.int32(_in_order(largest)).view(np.float32), np.int64(0)
        for i in range(len(row)):
            row[i] = _exp((row[i] - top) * factor)
            total += np.int32(row[i] * np.float32(1 << 24))  # A sum of floats would go one by one.
        share = np.float32((1 << 24) / total)
        for i in range(len(row)):
            row[i] *= share
        for i in range(width):
            given[i] = bits[i] + 0x8000 >> 16


@float_kernel
def _in_order(bits: np.int32) -> np.int32:
    """From the bits of a float to an integer that compares as it does, and back."""
    return np.int32(bits ^ bits >> 31 & 0x7FFFFFFF)


@float_kernel
def _exp(x: np.float32) -> np.float32:
    """As exp(x / 64) to the power of 64, which runs on vectors where the library's would not."""
    x = min(max(x, np.float32(-30)), np.float32(30)) * np.float32(1 / 64)
    y = np.float32(1) + x * (np.float32(1) + x * (np.float32(1 / 2) + x * np.float32(1 / 6)))
    for _ in range(6):
        y *= y
    return y
