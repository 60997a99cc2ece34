"""Coordinates for the array-valued settings of a learner."""

from collections.abc import Mapping, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from ..game import AbstractLearner, check_kind, check_shapes
from ..numerics import as_floats, nonzero
from ..spaces import AbstractSpace
from ._unconstrained import Unconstrained

Chosen = Sequence[str] | Mapping[str, AbstractSpace | None] | None

# A unit of a logarithmic coordinate is a factor of 10.
_BASE = 10.0


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def settings_of(learner: AbstractLearner) -> dict[str, Array]:
    """The settings that can be tuned, by dotted names such as "learner.learning_rate"."""
    leaves = jax.tree.leaves_with_path(learner)
    return {
        _name(p): as_floats(x) for p, x in leaves if eqx.is_inexact_array(x) or type(x) is float
    }


def with_settings(learner: AbstractLearner, values: Mapping[str, Array]) -> AbstractLearner:
    """The learner with other values for some settings."""
    return jax.tree.map_with_path(lambda path, leaf: values.get(_name(path), leaf), learner)


class Settings(eqx.Module):
    """A positive number moves by factors, unless it is given a space. Any other has a chart."""

    first: dict[str, Array]
    spaces: dict[str, AbstractSpace | None]

    def __init__(self, learner: AbstractLearner, chosen: Chosen) -> None:
        known, who = settings_of(learner), type(learner).__name__
        names = list(known) if chosen is None else [chosen] if isinstance(chosen, str) else chosen
        if not names:
            raise ValueError(f"There is nothing to tune: {who} has the settings {list(known)}.")
        self.first, self.spaces = {}, {}
        for name in sorted(names):
            if name not in known:
                raise ValueError(f"{who} has no setting {name!r} to tune. It has {list(known)}.")
            value, space = known[name], chosen[name] if isinstance(chosen, Mapping) else None
            if space is not None:
                check_kind(f"settings[{name!r}]", space, AbstractSpace)
                check_shapes(name, value, space.centre)
            elif value.shape != () or not value > 0:
                space = Unconstrained(value, nonzero(jnp.abs(value).max()))
            self.first[name], self.spaces[name] = value, space

    def _parts(self) -> dict[str, Array]:
        return {
            name: jnp.zeros(1) if space is None else space.chart().free(self.first[name])
            for name, space in self.spaces.items()
        }

    @property
    def start(self) -> Array:
        """The coordinates of the learner as it was given."""
        return jnp.concatenate(list(self._parts().values()))

    @property
    def logarithmic(self) -> Bool[np.ndarray, " free"]:
        return np.concatenate([[self.spaces[k] is None] * len(z) for k, z in self._parts().items()])

    def at(self, point: Array) -> dict[str, Array]:
        """The values at these coordinates."""
        ends = np.cumsum([len(part) for part in self._parts().values()])
        parts = zip(self.spaces.items(), jnp.split(point, ends[:-1]), strict=True)
        return {
            name: self.first[name] * _BASE ** z[0] if space is None else space.chart().point(z)
            for (name, space), z in parts
        }
