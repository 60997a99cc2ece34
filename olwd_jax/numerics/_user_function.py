"""Hold a user's function so that compiled code is reused exactly when that is right.

JAX tells functions apart by identity alone. It would give stale numbers for a function whose
global or enclosing variables have changed, as they do in a loop or a notebook.
"""

import dataclasses
import dis
import functools
import hashlib
import sys
import types
import weakref
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import equinox as eqx
import jax
import numpy as np

from ._arguments import float_dtype

_SEEN: dict[int, Hashable] = {}
_LIBRARIES = {"chex", "equinox", "jax", "jaxlib", "numpy", "olwd_jax", "optax", "scipy"}


class _Identity:
    """Compares by identity, and keeps its object alive so that the address is not reused."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


def _contents(array: np.ndarray) -> Hashable:
    """JAX keeps its rounded copy of a NumPy constant by address, so a change must clear that."""
    contents = array.dtype, array.shape, hashlib.sha256(array.tobytes()).digest(), float_dtype()
    if id(array) not in _SEEN:
        weakref.finalize(array, _SEEN.pop, id(array))
    elif _SEEN[id(array)] != contents:
        jax.clear_caches()
    _SEEN[id(array)] = contents
    return contents


def _names(code: types.CodeType) -> Iterator[str]:
    yield from (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _from_library(value: Any) -> bool:
    name = value.__name__ if isinstance(value, types.ModuleType) else value.__module__
    return str(name).partition(".")[0] in _LIBRARIES | sys.stdlib_module_names


def _fingerprint(value: Any, seen: tuple[int, ...] = ()) -> Hashable:
    """Equal only if all that `value` reads is the same. What is not understood equals nothing."""

    def of(items: Any) -> Hashable:
        return tuple(_fingerprint(item, (*seen, id(value))) for item in items)

    if isinstance(value, jax.Array) or id(value) in seen:
        return _Identity(value)
    if isinstance(value, None | bool | int | float | str | np.generic):
        return type(value).__name__, repr(value)
    if isinstance(value, np.ndarray):
        return _contents(value)
    if isinstance(value, tuple | list | dict):
        return type(value), of(value.items() if isinstance(value, dict) else value)
    if isinstance(value, types.ModuleType | type | types.FunctionType) and _from_library(value):
        return _Identity(value)
    if isinstance(value, types.FunctionType):
        read = [value.__globals__.get(name) for name in _names(value.__code__)]
        try:
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
        except ValueError:  # A variable that is not assigned yet.
            return object()
        return value.__code__, of([read, cells, value.__defaults__, value.__kwdefaults__])
    if isinstance(value, functools.partial | eqx.Partial):
        return of([value.func, value.args, value.keywords])
    if isinstance(value, eqx.Module) and _from_library(type(value)):
        return type(value), of(getattr(value, field.name) for field in dataclasses.fields(value))
    if isinstance(value, jax.stages.Wrapped):  # The result of `jax.jit`, which has its own cache.
        return _Identity(value)
    return object()


class _Static:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self._print = function, _fingerprint(function)
        self._hash = hash(self._print)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Static) and (other is self or other._print == self._print)

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return _Static, (self.function,)

    def check(self) -> None:
        """If what the function reads has changed since, its trace must serve no other problem."""
        if _fingerprint(self.function) != self._print:
            self._print = object()


class UserFunction(eqx.Module):
    """A callable as a pytree. The arrays of a module or an `eqx.Partial` are its leaves."""

    arrays: Any
    rest: _Static = eqx.field(static=True)

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"`{name}` must be a function, got {type(function).__name__}.")
        self.arrays, rest = eqx.partition(function, eqx.is_array)
        self.rest = _Static(rest)

    def __call__(self, *args: Any) -> Any:
        self.rest.check()
        function = self.rest.function
        return (function if self.arrays is None else eqx.combine(self.arrays, function))(*args)
