"""The decorator for the few hot loops. Importing this module imports numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code for later processes.

    Division by zero follows NumPy. numba notices edits to the function's own file only, so compiled functions
    that call each other belong in one file.
    """
    dispatcher = njit(nogil=True, error_model="numpy")(function)
    # numba refuses where no cache folder is writable. Each process then compiles for itself.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return cast(Function, dispatcher)
