"""How this package compiles its per-event loops."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

from eventclip_ros.support.cache import warn_of_cache

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """Numba's own raises if a file was cut short, or if the disk is full."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # What a damaged file raises depends on where it was cut.
            warn_of_cache(f"a kernel in {self.cache_path} cannot be read")
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        try:
            super().save_overload(*arguments)
        except Exception as error:
            warn_of_cache(f"{self.cache_path}: {error}")


def kernel(function: _Function, **options: Any) -> _Function:
    """Compile on first use, keep the result on disk if possible, and run without the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    try:
        compiled._cache = _ForgivingCache(function)
    except RuntimeError:
        warn_of_cache("there is no folder for compiled kernels: set NUMBA_CACHE_DIR")
    return cast("_Function", compiled)


def float_kernel(function: _Function) -> _Function:
    """Products and sums may be fused, so the last bit of a result depends on the processor."""
    return kernel(function, fastmath={"contract"})
