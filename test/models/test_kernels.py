import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from eventclip_ros.models.runtime.int8 import Int8Linear
from eventclip_ros.models.runtime.kernels import GAIN, softmax_bf16, to_levels

HADAMARD = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]])
ACTIVATIONS = {
    None: lambda y: y,
    "gelu": functional.gelu,
    "tanh": lambda y: functional.gelu(y, approximate="tanh"),
    "quick": lambda y: y * torch.sigmoid(1.702 * y),
}


def rotated(x):
    whole = x.shape[1] // 4 * 4
    for _ in range(4):
        mixed = (HADAMARD @ x[:, :whole].reshape(len(x), 4, -1)).transpose(0, 2, 1)
        x = np.hstack([mixed.reshape(len(x), -1), 2 * x[:, whole:]])
    return x


@given(st.integers(4, 300), st.sampled_from([0, 1e-3, 1, 1e4]), st.sampled_from([63, 127]))
def test_levels_are_the_rotated_rows_to_half_a_step(width, size, most):
    x = size * np.random.default_rng(width).standard_normal((3, width), np.float32)
    steps = to_levels(x, most, 128, levels := np.empty(x.shape, np.uint8))[:, None]
    assert np.allclose(np.linalg.norm(rotated(x), axis=1), GAIN * np.linalg.norm(x, axis=1))
    assert (np.abs(levels - 128.0 - rotated(x) / steps) < 0.501).all()
    assert (np.abs(levels - 128.0).max(1) == (most if size else 0)).all()


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_huge_input_and_a_huge_token_leave_the_others_their_precision(activation):
    torch.manual_seed(0)
    linear, x = torch.nn.Linear(768, 64).requires_grad_(False), 3 * torch.randn(2, 9, 768)
    x[..., 5], linear.weight[:, 5] = 600, 0
    x[0, 0] *= 1000
    (rounded := Int8Linear(linear)).activation = activation
    exact = ACTIVATIONS[activation](linear(x))
    assert ((rounded(x) - exact).norm(dim=-1) < 0.2 * exact.norm(dim=-1)).all()
    x[..., 5] = 0
    exact = ACTIVATIONS[activation](linear(x))
    assert ((rounded(x) - exact).norm(dim=-1) < 0.03 * exact.norm(dim=-1)).all()


@given(st.integers(1, 300), st.sampled_from([0.1, 10, 1e4]), st.sampled_from([0, -1e4]))
def test_the_softmax_is_torchs(width, spread, shift):
    x = (shift + spread * torch.randn(3, width, generator=torch.manual_seed(width))).bfloat16()
    exact = (x.float() / 8).softmax(-1)
    softmax_bf16(x.view(torch.uint16).numpy(), 1 / 8)
    assert torch.allclose(x.float(), exact, rtol=0.005, atol=1e-6)
