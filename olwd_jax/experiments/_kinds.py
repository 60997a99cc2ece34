"""Build the problems, learners and adversaries that a config names."""

import importlib
import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, UnionType
from typing import Any, Union, get_args, get_origin

import jax
import optax
from jaxtyping import ArrayLike

from .. import adversaries, learners, problems, search, spaces
from ..game import check_kind
from ._config import Entry
from ._errors import blaming, unknown
from ._variants import ROLES, Variant, check_distinct, combinations, snake_case

_BASES = {
    **{role: ROLES[role] for role in ("problem", "learner", "adversary")},
    "space": spaces.AbstractSpace,
    "optimiser": optax.GradientTransformation,
}
_EXAMPLES = {"problem": "experts", "learner": "gpc", "space": "ball", "optimiser": "adam"}
_ONE_NUMBER = (int, float, int | None, float | None, ArrayLike)


def _kinds(package: ModuleType, base: type) -> dict[str, Callable[..., Any]]:
    """What `package` exports that makes a `base`, by its name in snake case."""
    kinds = {}
    for name in vars(package).keys() & set(package.__all__) - {"make_problem", "Product"}:
        made = maker = getattr(package, name)
        if inspect.isfunction(maker):
            made = inspect.signature(maker).return_annotation
        if isinstance(made, type) and issubclass(made, base) and not inspect.isabstract(made):
            kinds[snake_case(name)] = maker
    return kinds


KINDS = {
    role: _kinds(package, _BASES[role])
    for role, package in zip(_BASES, (problems, learners, adversaries, spaces, optax), strict=True)
}
KINDS["learner"]["found"], KINDS["adversary"]["found"] = search.load_learner, search.load_adversary


def import_function(key: str, name: Any, folder: Path) -> Callable[..., Any]:
    """The function that a config names as "module:function", looked for in `folder` first."""
    if not isinstance(name, str) or not re.fullmatch(r"[\w.]+(?<!\.py):[\w.]+", name):
        raise ValueError(f'`{key}` must be "module:function", with no ".py", got {name!r}.')
    if sys.path[:1] != [str(folder)]:
        sys.path.insert(0, str(folder))
    module = importlib.import_module(name.partition(":")[0])
    beside, loaded = folder / f"{module.__name__}.py", getattr(module, "__file__", None)
    if beside.exists() and str(beside) != loaded:
        raise ValueError(f"Python already has another module {module.__name__!r}. Rename {beside}.")
    if not callable(function := pkgutil.resolve_name(name)):
        raise ValueError(f"`{key}` must name a function, but {name!r} is {function!r}.")
    return function


def settings_of(constructor: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The arguments by name, with those of the function that takes its `**options`."""
    own, passed = dict(inspect.signature(constructor).parameters), {}
    if "options" in own and constructor.__module__.startswith(problems.__name__):
        del own["options"]
        taker = constructor.__mro__[1] if isinstance(constructor, type) else problems.DisturbedLQ
        passed = {
            key: parameter.replace(default=None) if key in ("Q", "R") else parameter
            for key, parameter in settings_of(taker).items()
            if key not in ("A", "B", "mechanics", "limit")
        }
    return own | {key: parameter for key, parameter in passed.items() if key not in own}


def check_arguments(constructor: Callable[..., Any], settings: dict[str, Any]) -> None:
    """Raise on a setting that is unknown or missing."""
    known = settings_of(constructor)
    if all(p.kind is not p.VAR_KEYWORD for p in known.values()):
        for key in settings.keys() - known.keys():
            raise ValueError(unknown("setting", key, known))
    inspect.signature(constructor).bind(**settings)


def _nested(role: str, key: str, table: Any, folder: Path) -> Any:
    if not isinstance(table, dict):
        raise ValueError(f'`{key}` must be a table, such as {{ kind = "{_EXAMPLES[role]}" }}.')
    inner = Entry.model_validate(table)
    if inner.sweep:
        raise ValueError(f"to sweep the inner {role}, list its variants in `sweep.{key}`.")
    return _build(role, inner.kind, inner.model_extra or {}, folder)


def _setting(key: str, value: Any, annotation: Any, folder: Path) -> Any:
    """The argument that a config's value stands for, going by the argument's type."""
    union = get_origin(annotation) in (Union, UnionType)
    types = [get_origin(t) or t for t in (get_args(annotation) if union else [annotation])]
    if key == "path":
        return folder / os.path.expanduser(str(value))
    if str in types or key in ("columns", "decimal", "fill", "env"):
        return value
    if Callable in types:
        return import_function(key, value, folder)
    for role, base in _BASES.items():
        if base in types:
            return _nested(role, key, value, folder)
    if annotation is bool:
        if not isinstance(value, bool):
            raise ValueError(f"`{key}` must be true or false, got {value!r}.")
        return value
    for leaf in jax.tree.leaves(None if key == "constants" else value):
        if type(leaf) not in (int, float):
            raise ValueError(f"`{key}` must be made of numbers, got {leaf!r}.")
    if isinstance(value, list) and annotation in _ONE_NUMBER:
        raise ValueError(f"`{key}` is one number. To try several, write `sweep.{key}`.")
    return value


def _build(role: str, kind: str, settings: dict[str, Any], folder: Path) -> Any:
    settings = dict(settings)
    if kind != "python" and kind not in KINDS[role]:
        raise ValueError(unknown("kind", kind, [*KINDS[role], "python"]))
    constructor = KINDS[role].get(kind) or import_function(
        "factory", settings.pop("factory", None), folder
    )
    check_arguments(constructor, settings)
    if kind != "python" and role != "optimiser":
        for key, parameter in settings_of(constructor).items():
            if key in settings:
                settings[key] = _setting(key, settings[key], parameter.annotation, folder)
    built = constructor(**settings)
    check_kind("factory()", built, _BASES[role])
    return built


def build_variants(role: str, entries: list[Entry], folder: Path) -> list[Variant]:
    """Every entry with every combination of its swept values. Paths are relative to `folder`."""
    variants: list[Variant] = []
    for index, entry in enumerate(entries):
        label, fixed = entry.name, entry.model_extra or {}
        if entry.label is None and sum(e.label is None and e.name == label for e in entries) > 1:
            label = f"{label} {index + 1}"
        with blaming(f"{role} {label!r}", folder):
            for key in entry.sweep.keys() & fixed.keys():
                raise ValueError(f"{key!r} is both set and swept.")
            for swept in combinations(entry.sweep):
                built = _build(role, entry.kind, settings := fixed | swept, folder)
                factory = (
                    import_function("factory", settings["factory"], folder)
                    if "factory" in settings
                    else None
                )
                variants.append(Variant(label, swept, built, factory))
    check_distinct(role, (variant.name for variant in variants))
    return variants
