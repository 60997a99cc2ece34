"""The feedback gains that make a linear plant forget at a given rate."""

import math
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, PyTree

from ..numerics import (
    Riccati,
    as_costs,
    as_floats,
    as_number,
    as_plant,
    compiled,
    definite,
    float_dtype,
    matrix_power,
    norm,
    on_host,
    product,
    riccati_or_flag,
    select,
    solve_lyapunov,
    solve_riccati,
    spectral_radius,
    stuck_mode,
    unit_coordinates,
)
from ._base import AbstractSpace, Chart, Vector, slack

Gain = Float[Array, "input state"]

DEFAULT_RADIUS = 0.99

# The rounds between renewals of the norm in `approach`, and the shares of a step that it tries.
_RENEWAL = 16
_SHARES = (1 / 8, 1.0)


def _positive(matrix: Array) -> Bool[Array, ""]:
    """Whether it is positive definite, by elimination, which in a batch is quicker than LAPACK."""
    positive, rest = jnp.asarray(True), jax.lax.stop_gradient(matrix)
    if len(matrix) > 8:
        return jnp.isfinite(jnp.linalg.cholesky(rest)).all()
    while len(rest):
        positive &= rest[0, 0] > 0
        rest = rest[1:, 1:] - jnp.outer(rest[1:, 0], rest[0, 1:] / rest[0, 0])
    return positive


def _contracts(F: Array, metric: Array) -> Bool[Array, ""]:
    return _positive(metric - F.T @ metric @ F)


@compiled
def _factors(riccati: Riccati) -> tuple[Array, Array, Array]:
    input_to_unit = jnp.linalg.cholesky(definite(riccati.input_cost, 1e-5)).T
    return *unit_coordinates(riccati.cost_to_go), input_to_unit


@compiled
def _log_gramian(F: Array) -> Float[Array, ""]:
    return jnp.log(jnp.trace(solve_lyapunov(F, jnp.eye(len(F)))))


class StableGains(AbstractSpace):
    """Gains `K` for which `A + B @ K` has spectral radius at most `radius`.

    The feedback is `u = K x`; python-control and SciPy write `u = -K x`. The default radius is
    0.99, or halfway from the Riccati gain's to 1 if that gain is slower. The costs `Q` and `R`
    choose only the centre, which is their Riccati gain, and the units in which to search.

    The set is not convex, and switching among its members can blow up: see `may_leave`.
    """

    A: Float[Array, "state state"]
    B: Float[Array, "state input"]
    radius: Float[Array, ""]
    gain: Gain
    to_unit: Float[Array, "state state"]
    """Maps a state to coordinates whose squared norm is its cost-to-go."""
    from_unit: Float[Array, "state state"]
    input_to_unit: Float[Array, "input input"]
    """The same for an input."""
    centre_level: Float[Array, ""]
    memory: int | None = eqx.field(static=True)
    """A power of two: the rounds after which the slowest member has decayed below rounding."""

    def __init__(
        self,
        A: ArrayLike,
        B: ArrayLike,
        radius: ArrayLike | None = None,
        *,
        Q: ArrayLike | None = None,
        R: ArrayLike | None = None,
    ) -> None:
        self.A, self.B = as_plant(A, B)
        Q, R = as_costs(Q, R, self.B)
        riccati = solve_riccati(self.A, self.B, Q, R)
        if radius is None:
            slow = riccati.radius > DEFAULT_RADIUS - 1e-5
            self.radius = jnp.where(slow, (1 + riccati.radius) / 2, DEFAULT_RADIUS)
        else:
            self.radius = as_number("radius", radius)
            riccati = self._inside(riccati, Q, R)
        self.gain = riccati.gain
        self.to_unit, self.from_unit, self.input_to_unit = _factors(riccati)
        self.centre_level = _log_gramian(self._closed_loop(self.gain) / self.radius)
        known, rounding = on_host(self.radius), float(jnp.finfo(float_dtype()).eps) / 64
        rounds = None if known is None else len(self.A) + math.log(rounding) / math.log(known)
        self.memory = None if rounds is None else 1 << math.ceil(math.log2(rounds))

    def _inside(self, riccati: Riccati, Q: Array, R: Array) -> Riccati:
        """The Riccati solution, or a faster one if it lies outside the radius."""
        known = on_host(self.radius)
        if known is not None and not 0 < known < 1:
            raise ValueError(f"`radius` must be between 0 and 1, got {known}.")
        faster = riccati_or_flag(self.A / self.radius, self.B / self.radius, definite(Q, 1e-3), R)
        fits = riccati.radius < self.radius - 1e-5
        if (found := on_host(fits | faster.solved)) is not None and not found:
            raise ValueError(
                f"Found no gain with spectral radius below {known:g}. The slowest mode that no "
                f"input reaches has modulus {stuck_mode(self.A, self.B):.6g}."
            )
        return jax.tree.map(lambda a, b: jnp.where(fits, a, b), riccati, faster)

    def _closed_loop(self, gain: Gain) -> Array:
        return product(self.to_unit, self.A + product(self.B, gain), self.from_unit)

    @property
    def centre(self) -> Gain:
        return self.gain

    @property
    def bounded(self) -> bool:
        return False

    def contains(self, point: Gain) -> Bool[Array, ""]:
        return spectral_radius(self._closed_loop(as_floats(point))) <= self.radius + slack()

    def sample(self, key: PRNGKeyArray) -> Gain:
        chart = self.chart()

        def outside(z: Vector) -> Array:
            return ~self.contains(chart.point(z)) & (norm(z) > 0)

        return chart.point(jax.lax.while_loop(outside, lambda z: 0.8 * z, chart.sample(key)))

    def describe(self) -> str:
        return f"gains with spectral radius at most {float(self.radius):.6g}"

    def chart(self) -> Chart:
        return self.chart_around(self.gain, self.from_unit, lambda gain: gain, lambda gain: gain)

    def chart_around(
        self,
        centre: Float[Array, "input feature"],
        spread: Float[Array, "feature feature"],
        stack: Callable[[PyTree], Array],
        unstack: Callable[[Array], PyTree],
    ) -> Chart:
        """A linear chart for policies that `stack` into one gain on a vector of features.

        The features' covariance is `spread @ spread.T` for each unit of cost.
        """
        to_input, whiten = jnp.linalg.inv(self.input_to_unit), jnp.linalg.inv(spread)

        def point(z: Vector) -> PyTree:
            return unstack(centre + product(to_input, z.reshape(centre.shape), whiten))

        def free(policy: PyTree) -> Vector:
            return (self.input_to_unit @ (stack(policy) - centre) @ spread).ravel()

        def sample(key: PRNGKeyArray) -> Vector:
            direction, size = jax.random.split(key)
            length = 10 ** jax.random.uniform(size, minval=-0.7, maxval=1.0)
            return length * jax.random.normal(direction, (centre.size,)) / centre.size**0.5

        return Chart(point, free, free, point, sample)

    def binds(self, point: Gain) -> Bool[Array, ""]:
        return spectral_radius(self._closed_loop(point)) > self.radius - (1 - self.radius) / 20

    def barrier(self, point: Gain) -> Float[Array, ""]:
        r"""Grows as $\log \sum_i \|(F / r)^i\|^2$, which unlike the spectral radius is smooth.

        It is 0 for gains that forget as fast as the centre, so it biases no search among those.
        """
        level = _log_gramian(self._closed_loop(point) / self.radius)
        excess = jnp.maximum(level - self.centre_level, 0)
        return excess - jnp.log1p(jnp.where(jnp.isfinite(excess), excess, 0))

    def _metric(self, point: Gain) -> Float[Array, "state state"]:
        """A squared norm, at least the unit one, that `point` contracts by `radius` a round."""
        return solve_lyapunov(self._closed_loop(point).T / self.radius, jnp.eye(len(self.A)))

    def leash(self) -> tuple[Array, Array]:
        return self._metric(self.gain), jnp.ones(())

    def approach(
        self, leash: tuple[Array, Array], point: Gain, target: Gain, round: Int[Array, ""]
    ) -> tuple[tuple[Array, Array], Gain]:
        """Keep to the convex set of gains that contract one norm, and renew that norm slowly.

        A new norm may exceed the old by half the decay since the last renewal, so the state
        decays by the root of `radius` a round along any path.
        """
        metric, credit = leash

        def renewed() -> tuple[Array, Array]:
            own = self._metric(point)
            return select(_positive(credit * metric - own), (own, jnp.ones(())), leash)

        metric, credit = jax.lax.cond(round % _RENEWAL == 0, renewed, lambda: leash)
        best = point
        for share in _SHARES:
            trial = point + share * (target - point)
            best = select(_contracts(self._closed_loop(trial) / self.radius, metric), trial, best)
        return (metric, jnp.minimum(credit / self.radius, 1e6)), best

    def may_leave(self, point: Gain, held: Int[Array, ""]) -> Bool[Array, ""]:
        r"""Whether $\|F^n\| \le ((1 + r) / 2)^n$, in one norm that the centre contracts.

        Products of such stretches decay exponentially, in any order.
        """
        power = matrix_power(self._closed_loop(point) * 2 / (1 + self.radius), held)
        return _contracts(power, self._metric(self.gain))
