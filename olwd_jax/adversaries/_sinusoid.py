"""A sinusoid, with or without noise."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray, PyTree

from ..game import AbstractMemorylessAdversary, AbstractProblem, Move
from ..numerics import check_positive
from ._settings import as_setting, like_a_move, standard_normal


class Sinusoid(AbstractMemorylessAdversary):
    """Plays `offset + amplitude * sin(2 pi t / period + phase) + noise * N(0, 1)`, from `t = 0`.

    Each setting is shaped like a move, or is one number for all its entries. The period is in
    rounds, the phase in radians, and the noise in the units of the move.
    """

    amplitude: PyTree
    period: PyTree
    phase: PyTree
    offset: PyTree
    noise: PyTree | None

    def __init__(
        self,
        amplitude: PyTree = 1.0,
        period: PyTree = 50.0,
        *,
        phase: PyTree = 0.0,
        offset: PyTree = 0.0,
        noise: PyTree | None = None,
    ) -> None:
        self.amplitude = as_setting("amplitude", amplitude)
        self.period = as_setting("period", period)
        self.phase, self.offset = as_setting("phase", phase), as_setting("offset", offset)
        self.noise = as_setting("noise", noise)
        check_positive("period", self.period)
        check_positive("noise", self.noise, zero=True)

    @property
    def random(self) -> bool:
        return self.noise is not None

    def move(self, problem: AbstractProblem, round: Int[Array, ""], key: PRNGKeyArray) -> Move:
        def wave(amplitude: Array, period: Array, phase: Array, offset: Array) -> Array:
            # The remainder is exact, where a large angle would lose its last digits.
            return offset + amplitude * jnp.sin(2 * jnp.pi * (round % period) / period + phase)

        *settings, noise = like_a_move(
            problem,
            amplitude=self.amplitude,
            period=self.period,
            phase=self.phase,
            offset=self.offset,
            noise=jnp.zeros(()) if self.noise is None else self.noise,
        )
        move = jax.tree.map(wave, *settings)
        if self.noise is None:
            return move
        return jax.tree.map(lambda a, b, c: a + b * c, move, noise, standard_normal(key, move))
