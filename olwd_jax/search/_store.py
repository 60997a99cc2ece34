"""Save what a search found as plain arrays and JSON, and load it without running any of it.

The file is a NumPy archive. Its layout names only containers and the library's own public classes.
Anything else, such as a user's network, is kept as its arrays, and needs a model to load into.
"""

import dataclasses
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray, PyTree

from .. import adversaries, game, learners, spaces
from ..game import AbstractAdversary, AbstractLearner, AbstractProblem, Policy
from ..learners import AbstractFixed
from ..numerics import as_arrays
from ._common import Found
from ._rule import Rule
from ._unconstrained import arrays_only

FORMAT_VERSION = 1
PARTS = ("policy", "learner", "adversary")

_CLASSES = {"Rule": Rule} | {
    name: kind
    for package in (game, spaces, learners, adversaries)
    for name in package.__all__
    if isinstance(kind := getattr(package, name), type) and issubclass(kind, eqx.Module)
}
_CONTAINERS = {"list": list, "tuple": tuple}


class _Foreign(Exception):
    """A node that the layout cannot name."""


def _layout(node: Any, places: dict[int, int]) -> Any:
    kind = type(node).__name__
    if id(node) in places:
        return ["array", places[id(node)]]
    if node is None or type(node) in (bool, int, float, str):
        return ["value", node]
    if type(node) in _CONTAINERS.values():
        return [kind, [_layout(item, places) for item in node]]
    if _CLASSES.get(kind) is type(node):
        node = {field.name: getattr(node, field.name) for field in dataclasses.fields(node)}
    if type(node) is not dict or not all(type(key) is str for key in node):
        raise _Foreign
    return [kind, {key: _layout(value, places) for key, value in node.items()}]


def _built(layout: Any, arrays: list[Array]) -> Any:
    kind, content = layout
    if kind in ("array", "value"):
        return arrays[content] if kind == "array" else content
    if kind in _CONTAINERS:
        return _CONTAINERS[kind](_built(item, arrays) for item in content)
    fields = {key: _built(value, arrays) for key, value in content.items()}
    if kind == "dict":
        return fields
    if kind not in _CLASSES or fields.keys() != {
        f.name for f in dataclasses.fields(_CLASSES[kind])
    }:
        raise ValueError(f"this release has no class {kind!r} with the fields {sorted(fields)}")
    module = object.__new__(_CLASSES[kind])
    vars(module).update(fields)
    return module


def _is_number(leaf: Any) -> bool:
    return eqx.is_array(leaf) or type(leaf) is float


def _poured(arrays: list[Array], model: PyTree, name: str) -> PyTree:
    """`model` with its arrays and floats replaced, in order."""
    shapes = [np.shape(leaf) for leaf in jax.tree.leaves(model) if _is_number(leaf)]
    if shapes != (stored := [array.shape for array in arrays]):
        raise ValueError(f"The saved arrays have the shapes {stored}, but {name} has {shapes}.")
    rest = iter(arrays)
    return jax.tree.map(lambda leaf: next(rest) if _is_number(leaf) else leaf, model)


def save(path: str | os.PathLike[str], found: Found | PyTree) -> None:
    """Write a search's result, or one policy, learner or adversary, to a `.npz` file."""
    if isinstance(found, Found):
        parts = {part: getattr(found, part) for part in PARTS if hasattr(found, part)}
    else:
        kinds = {"learner": AbstractLearner, "adversary": AbstractAdversary, "policy": object}
        parts = {next(part for part, kind in kinds.items() if isinstance(found, kind)): found}
    arrays: dict[str, Any] = {}
    about: dict[str, Any] = {}
    for part, tree in parts.items():
        leaves = list(filter(_is_number, jax.tree.leaves(tree)))
        arrays |= {f"{part}_{index}": np.asarray(leaf) for index, leaf in enumerate(leaves)}
        try:
            layout = _layout(tree, {id(x): i for i, x in enumerate(leaves) if eqx.is_array(x)})
        except _Foreign:
            layout = None
        about[part] = {"arrays": len(leaves), "layout": layout, "type": type(tree).__name__}
    header = json.dumps({"format_version": FORMAT_VERSION, "parts": about})
    unfinished = Path(f"{path}.unfinished")
    with unfinished.open("wb") as file:
        np.savez(file, olwd=np.array(header), **arrays)
    unfinished.replace(path)


def _read(path: str | os.PathLike[str], wanted: tuple[str, ...]) -> tuple[str, dict, list[Array]]:
    """The first of the `wanted` parts that the file has, what it says of it, and its arrays."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as held:
            header = json.loads(held["olwd"].item())
            version, stored = header["format_version"], {name: held[name] for name in held.files}
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError):
        raise ValueError(f"{path} is damaged, or `olwd.search.save` did not write it.") from None
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade olwd_jax."
        )
    if (part := next((part for part in wanted if part in header["parts"]), None)) is None:
        raise ValueError(
            f"{path} has no {' or '.join(wanted)}, only: {', '.join(header['parts'])}."
        )
    about = header["parts"][part]
    return part, about, [as_arrays(stored[f"{part}_{i}"]) for i in range(about["arrays"])]


def _restored(path: str | os.PathLike[str], about: dict, arrays: list[Array], like: PyTree) -> Any:
    if like is not None:
        return _poured(arrays, arrays_only(like), "`like`")
    if about["layout"] is None:
        raise ValueError(
            f"{path} holds the arrays of a {about['type']}, but no code. Give one as `like`."
        )
    try:
        return _built(about["layout"], arrays)
    except ValueError as error:
        raise ValueError(f"Cannot load {path}: {error}. Give a model as `like`.") from None


def load(path: str | os.PathLike[str], part: str | None = None, *, like: PyTree = None) -> Any:
    """The policy, learner or adversary that `save` or `olwd search` wrote.

    Args:
        path: The `.npz` file.
        part: "policy", "learner" or "adversary". A robust search saves two, the policy first.
        like: One of the same shapes, if it is made of your own classes or functions.
    """
    return _restored(path, *_read(path, PARTS if part is None else (part,))[1:], like)


class _Saved(AbstractFixed):
    """Plays saved arrays as a policy of the problem's class."""

    arrays: list[Array]

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> Policy:
        return _poured(self.arrays, problem.policies.centre, "the problem's class of policies")

    def widen(self, problem: AbstractProblem) -> AbstractProblem:
        self.init(problem, 1, jax.random.key(0))
        return problem


def load_learner(
    path: str | os.PathLike[str], like: AbstractLearner | None = None
) -> AbstractLearner:
    """A saved learner, or one that plays a saved policy. It is `kind = "found"` in a config."""
    part, about, arrays = _read(path, ("learner", "policy"))
    if part == "learner":
        return _restored(path, about, arrays, like)
    return (
        learners.Fixed(_restored(path, about, arrays, None)) if about["layout"] else _Saved(arrays)
    )


def load_adversary(path: str | os.PathLike[str]) -> AbstractAdversary:
    """A saved adversary. It is `kind = "found"` in a config."""
    return load(path, "adversary")
