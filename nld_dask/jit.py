"""The one place that holds the policy for compiling kernels."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy"}
_kernels: list[Any] = []


@cache
def _edition() -> str:
    """A digest of the modules with compiled code, from which alone a kernel may take constants."""
    sources = map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py")))
    marks = b"nld_dask.jit import", b"import intrinsic"  # This module has them too.
    compiled = b"".join(source for source in sources if any(mark in source for mark in marks))
    return hashlib.sha256(compiled).hexdigest()[:8]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and checks no bounds."""
    # Numba names a cache after the function, and would miss a change to a helper in another file.
    function.__qualname__ += f"_{_edition()}"
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache is writable.
        compiled = numba.njit(**_OPTIONS)(function)
    _kernels.append(compiled)
    return cast(Function, compiled)


def _cache_folders() -> set[str]:
    folders = {compiled.stats.cache_path for compiled in _kernels if hasattr(compiled, "stats")}
    return folders - {None}


def can_cache() -> bool:
    return bool(_cache_folders())


class _Compiling(event.Listener):  # type: ignore[misc]
    def __init__(self, tell: Callable[[], None]) -> None:
        self._tell = tell

    def on_start(self, _: event.Event) -> None:
        self._tell()

    def on_end(self, _: event.Event) -> None:
        pass


def when_compiling(tell: Callable[[], None]) -> None:
    """Have `tell` called whenever this process compiles a kernel that the cache lacks.

    With an empty cache it is called at once, since it may be the workers that compile.
    """
    event.register("numba:compile", _Compiling(tell))
    if _cache_is_empty():
        tell()


def _cache_is_empty() -> bool:
    return not any(any(Path(folder).glob(f"*_{_edition()}-*.nbi")) for folder in _cache_folders())


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing.

    Without reference counts, passing a tuple of arrays to it costs nothing.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(forceinline=True, **options, **_OPTIONS)(function))


@kernel
def grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    """A copy of a one-dimensional array with room for `size` items and as many again."""
    larger = np.empty(2 * size, array.dtype)
    for index in range(len(array)):
        larger[index] = array[index]
    return larger
