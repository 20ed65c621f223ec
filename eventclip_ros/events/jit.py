"""How this package compiles its per-event loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    return cast("_Function", numba.njit(nogil=True, cache=True, error_model="numpy")(function))
