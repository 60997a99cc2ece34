"""The problems, learners and adversaries of a sweep, each with a label and its swept settings."""

import collections
import dataclasses
import itertools
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..game import AbstractAdversary, AbstractLearner, AbstractProblem, check_kind

ROLES = {"problem": AbstractProblem, "adversary": AbstractAdversary, "learner": AbstractLearner}
"""In the order in which they number a sweep's cells. The horizon comes last."""


def snake_case(name: str) -> str:
    """A class's name as a config writes it."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\B(?=[A-Z][a-z])", "_", name).lower()


def full_name(label: str, swept: Mapping[str, Any]) -> str:
    """The label with the swept values."""
    values = ", ".join(f"{key}={value}" for key, value in swept.items())
    return f"{label} ({values})" if values else label


@dataclasses.dataclass(frozen=True)
class Variant:
    """A problem, a learner or an adversary, built with one value of each swept setting."""

    label: str
    swept: dict[str, Any]
    built: Any
    factory: Any = None
    """The user's function that built it, if any."""

    @property
    def name(self) -> str:
        return full_name(self.label, self.swept)


def check_distinct(role: str, names: Iterable[str]) -> None:
    """Raise if two are the same, since their rows could not be told apart."""
    for name, count in collections.Counter(names).items():
        if count > 1:
            raise ValueError(f"{role} {name!r} occurs twice. Give each its own label.")


def grouped[Item](items: Iterable[Item], key: Callable[[Item], Any]) -> dict[Any, list[Item]]:
    """The items by key, in the order in which the keys first occur."""
    groups = collections.defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def combinations(sweep: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """Each way to pick one value of every setting."""
    return [dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())]


def _plain(value: Any) -> Any:
    return np.asarray(value).tolist() if hasattr(value, "__array__") else repr(value)


def vary(make: Callable[..., Any], /, **settings: Iterable[Any]) -> list[Variant]:
    """`make(**values)` for every combination of the settings, which become columns of a sweep."""
    label = snake_case(getattr(getattr(make, "func", make), "__name__", type(make).__name__))
    return [
        Variant(label, json.loads(json.dumps(swept, default=_plain)), make(**swept))
        for swept in combinations(settings)
    ]


def as_variants(role: str, given: Any) -> list[Variant]:
    """From one object, or a list or a dict by label, whose entries may be results of `vary`."""
    if isinstance(given, Mapping):
        labels, entries = list(map(str, given)), list(given.values())
    else:
        entries = list(given) if isinstance(given, Sequence) else [given]
        labels = [snake_case(type(entry).__name__) for entry in entries]
        counts = collections.Counter(labels)
        labels = [f"{x} {i}" if counts[x] > 1 else x for i, x in enumerate(labels, 1)]
    variants = []
    for label, entry in zip(labels, entries, strict=True):
        for item in entry if isinstance(entry, list) else [entry]:
            if not isinstance(item, Variant):
                item = Variant(label, {}, item)
            check_kind(role, item.built, ROLES[role])
            named = isinstance(given, Mapping)
            variants.append(dataclasses.replace(item, label=label) if named else item)
    if not variants:
        raise ValueError(f"A sweep needs at least one {role}, got none.")
    check_distinct(role, (variant.name for variant in variants))
    return variants
