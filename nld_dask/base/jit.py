"""How kernels are compiled and cached, and the primitives that numba lacks."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import event
from numba.extending import intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

LANES = 32
"""How many numbers `add_scaled_row` adds at once."""

# numba does not document the options that leave out wrappers. They save a third of the first run.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_uncached: list[str] = []

_BYTES, _INT = ir.IntType(8).as_pointer(), ir.IntType(32)


_IMPORT = re.compile(rb"^from (nld_dask[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _source_digest(module: str) -> str:
    """A digest of a module and the compiled code that it imports, where its constants must lie."""
    sources: dict[str, bytes] = {}
    names = [module]
    while names:
        if (name := names.pop()) not in sources:
            sources[name] = _compiled_source(name)
            for package, imported in _IMPORT.findall(sources[name]):
                members = re.findall(r"\w+", imported.decode())
                names += [package.decode(), *(f"{package.decode()}.{member}" for member in members)]
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()[:8]


@cache
def _compiled_source(module: str) -> bytes:
    """The source of a module with compiled code, or of a package, which may pass some on."""
    path = Path(__file__).parents[2].joinpath(*module.split("."))
    if (path / "__init__.py").is_file():
        return (path / "__init__.py").read_bytes()
    source = path.with_suffix(".py").read_bytes() if path.with_suffix(".py").is_file() else b""
    # By holding this string, this module counts itself in.
    return source if b"nld_dask.base.jit import" in source else b""


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and checks no bounds."""
    # Numba names a cache after the function, and would miss a change to a helper in another file.
    function.__qualname__ += f"_{_source_digest(function.__module__)}"
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache is writable.
        compiled = numba.njit(**_OPTIONS)(function)
        _uncached.append(function.__qualname__)
    return cast(Function, compiled)


def can_cache() -> bool:
    return not _uncached


class _Compiling(event.Listener):  # type: ignore[misc]
    def __init__(self, tell: Callable[[], None]) -> None:
        self._tell = tell

    def on_start(self, _: event.Event) -> None:
        self._tell()

    def on_end(self, _: event.Event) -> None:
        pass


def when_compiling(tell: Callable[[], None]) -> None:
    """Have `tell` called whenever this process compiles a kernel that the cache lacks."""
    event.register("numba:compile", _Compiling(tell))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing.

    Without reference counts, passing a tuple of arrays to it costs nothing. It must not return an
    array, since the kernel would free that array while it is still in use.
    """
    # `_nrt` is private to numba. Without it, the sampler takes over twice as long.
    options = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


@kernel
def grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    """A copy of a one-dimensional array with room for `size` items and as many again."""
    larger = np.empty(2 * size, array.dtype)
    for index in range(len(array)):
        larger[index] = array[index]
    return larger


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching an item from memory, and go on. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        items = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], index, types.intp)
        address = builder.bitcast(builder.gep(items, [offset]), _BYTES)
        kind = ir.FunctionType(ir.VoidType(), [_BYTES, _INT, _INT, _INT])
        function = builder.module.declare_intrinsic("llvm.prefetch", [_BYTES], kind)
        # The three flags mean: for reading, into every level of the cache, and as data.
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    return types.void(array, index), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_scaled_row(_: Any, target: Any, row: Any, source: Any, source_row: Any, factor: Any) -> Any:
    """`target[row] += factor * source[source_row]`, in vector units.

    Both arrays are contiguous, with rows of `LANES` single-precision numbers. numba would not
    vectorise a loop that is so short.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)

        def address(at: int) -> Any:
            items = context.make_array(signature.args[at])(context, builder, arguments[at]).data
            offset = context.cast(builder, arguments[at + 1], signature.args[at + 1], types.intp)
            return builder.gep(builder.bitcast(items, vector.as_pointer()), [offset])

        factors = builder.insert_element(vector(None), arguments[4], _INT(0))
        factors = builder.shuffle_vector(factors, factors, ir.VectorType(_INT, LANES)(None))
        scaled = builder.fmul(factors, builder.load(address(2), align=4))
        total = builder.fadd(builder.load(address(0), align=4), scaled)
        builder.store(total, address(0), align=4)

    return types.void(target, row, source, source_row, types.float32), generate
