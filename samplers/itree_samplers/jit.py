"""How kernels are compiled and cached."""

import hashlib
import logging
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.extending import intrinsic
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered into vector lanes; infinities and NaN keep their meaning.
_OPTIONS = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}
# How many items ahead a loop asks for memory that it will reach out of order.
LOOK_AHEAD = 8
# Numba makes a float of a sum of signed and unsigned 64-bit integers; this cast keeps such a sum whole.
signed: Callable[[Any], int] = numba.int64


@cache
def _cache_folder(part: str) -> str | None:
    """A folder for this version of a part of the package and of what all parts share. None if it cannot be written.

    Numba alone misses a change to another file, though that file's helpers and constants are compiled in.
    """
    package = Path(__file__).parent
    sources = sorted([*package.glob("*.py"), *(package / part).rglob("*.py")])
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    folder = Path(numba.config.CACHE_DIR or user_cache_path("infinite-tree")) / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        _warn_of_no_cache(folder.parent)
        return None
    return str(folder)


@cache
def _warn_of_no_cache(folder: Path) -> None:
    logging.getLogger(__name__).warning(
        f"{folder} cannot be written, so the samplers are compiled at every start; set NUMBA_CACHE_DIR."
    )


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, from any thread, and keep it on disk."""
    # The cache is located when the function is decorated, so other users of Numba keep their own setting.
    folder = _cache_folder(function.__module__.split(".")[1])
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
    try:
        return numba.njit(cache=folder is not None, nogil=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = theirs


def allocating(function: Function) -> Function:
    """Compile a helper that makes arrays."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def lean(function: Function) -> Function:
    """Compile a helper that makes no arrays, and is too large to copy into each of its callers."""
    return numba.njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def inner(function: Function) -> Function:
    """Compile a helper of the inner loop. It makes no arrays, which spares it all reference counting."""
    return numba.njit(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(
        function
    )


@intrinsic
def prefetch(_: Any, vector: Any, index: Any) -> Any:
    """`prefetch(vector, index)` starts loading that element into the cache, and changes nothing."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(vector)(context, builder, arguments[0]).data
        address = builder.gep(data, [context.cast(builder, arguments[1], index, numba.intp)])
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], function_type)
        builder.call(function, [builder.bitcast(address, pointer), flag(0), flag(3), flag(1)])

    return numba.void(vector, index), emit
