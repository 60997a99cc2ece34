"""The adversaries that a search ranges over, as functions of one vector."""

import abc

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from ..adversaries import Replay
from ..analysis import Coding
from ..game import AbstractAdversary, Move
from ..numerics import nonzero, norm
from ._rule import HIDDEN, Rule

Codes = Float[Array, "round code"]


def pattern(key: PRNGKeyArray, horizon: int, size: int) -> Codes:
    """A wave along random directions, of a random period, which may change once or be noise.

    A plant answers most to one frequency, and a learner suffers most from a change.
    """
    keys, rounds = jax.random.split(key, 4), jnp.arange(horizon)[:, None]
    directions = jax.random.normal(keys[0], (2, 2, size))
    directions /= nonzero(jax.vmap(jax.vmap(norm))(directions))[..., None]
    kind, change, *pitches = jax.random.uniform(keys[1], (4,))
    roundness, strength = jax.random.uniform(keys[2], (2,))

    def wave(pitch: Array, along: Array) -> Codes:
        # An eighth are constant and an eighth alternate. The rest have any period between.
        frequency = jnp.pi / horizon ** jnp.maximum(7 / 6 - 4 / 3 * pitch, 0)
        angles = rounds * jnp.where(pitch < 1 / 8, 0, frequency)
        return jnp.cos(angles) * along[0] + roundness * jnp.sin(angles) * along[1]

    first, second = map(wave, pitches, directions)
    waves = jnp.where((kind < 0.4) & (rounds > change * horizon), second, first)
    noise = jax.random.normal(keys[3], (horizon, size)) / size**0.5
    return (1 + 3 * strength) * jnp.where(kind > 0.8, noise, waves + noise / 50)


class AbstractFamily(eqx.Module):
    coding: Coding
    horizon: int = eqx.field(static=True)

    @abc.abstractmethod
    def adversary(self, point: Array) -> AbstractAdversary:
        """The member at these coordinates, whose moves all lie in the space."""

    @abc.abstractmethod
    def sample(self, key: PRNGKeyArray) -> Array:
        """Coordinates to start from."""


class Sequences(AbstractFamily):
    """Each round has coordinates in the space's chart, or scores of a list of its members."""

    def adversary(self, point: Array) -> Replay:
        space, codes = self.coding.space, point.reshape(self.horizon, -1)
        return Replay(
            jax.vmap(space.chart().point if self.coding.smooth else self.coding.move)(codes)
        )

    def _free(self, moves: Move) -> Array:
        return jax.vmap(self.coding.space.chart().free)(moves).ravel()

    def sample(self, key: PRNGKeyArray) -> Array:
        codes = pattern(key, self.horizon, self.coding.size)
        if not self.coding.smooth:
            return codes.ravel() / 4
        return self._free(jax.vmap(self.coding.move)(codes))


class Rules(AbstractFamily):
    """The schedule and the weights of a `Rule` that sees this many `features` of a policy."""

    features: int = eqx.field(static=True)

    @property
    def _seen(self) -> int:
        return 1 + HIDDEN + self.coding.size + self.features

    def adversary(self, point: Array) -> Rule:
        size = self.coding.size
        schedule, weights = jnp.split(point, [self.horizon * size])
        output, recurrence = jnp.split(weights.reshape(-1, self._seen), [size])
        return Rule(self.coding.space, schedule.reshape(-1, size), output, recurrence)

    def sample(self, key: PRNGKeyArray) -> Array:
        """Half keep to a pattern at first, and half react to the learner's policy alone."""
        keys, size = jax.random.split(key, 3), self.coding.size
        reacts = jax.random.bernoulli(keys[0])
        schedule = pattern(keys[1], self.horizon, size) * jnp.where(reacts, 0.02, 0.4)
        weights = jax.random.normal(keys[2], (size + HIDDEN, self._seen)) / self._seen**0.5
        on_policy = jnp.arange(self._seen) >= self._seen - self.features
        loud = jnp.where(reacts & on_policy, (self._seen / self.features) ** 0.5, 0.05)
        return jnp.concatenate([schedule.ravel(), weights.at[:size].multiply(loud).ravel()])
