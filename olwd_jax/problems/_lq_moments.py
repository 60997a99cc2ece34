r"""The second moment of a linear policy's features over all rounds, at a cost free of their number.

Write the features as $f_{t+1} = F f_t + G s_t$ from $f_0 = 0$. The signal $s_t$ holds the
disturbance, a constant, and a pulse at $t = 0$ that sets the start. Then $X = \sum_{t=1}^T f_t
f_t^T$ solves $X = F X F^T + Y G^T + G Y^T - f_{T+1} f_{T+1}^T$, where $Y = \sum_i F^i G C_i$ runs
over the signal's lagged products, with $C_0$ halved, and $f_{T+1} = \sum_i F^i G s_{T-i}$.
"""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from ..numerics import lagged_products, power_series, product, replace, solve_lyapunov
from ._lq_features import Features


class Moments(eqx.Module):
    """The lagged products of the signal, and its last values."""

    features: Features
    inlet: Float[Array, "feature signal"]
    terms: Float[Array, "lags signal signal+1"]
    """$C_i$, and $s_{T-i}$ as a last column."""
    level: Float[Array, " disturbance"] | None
    """Subtracted from the disturbance and added to the drift, lest a large mean cancel digits."""
    later: Float[Array, " fixed"]
    """The constant and the pulse of every round but the first."""
    rounds: Int[Array, ""]

    @classmethod
    def empty(
        cls,
        features: Features,
        disturbance_inlet: Float[Array, "feature disturbance"],
        start: Float[Array, " feature"] | None,
        lags: int,
        *,
        affine: bool,
    ) -> Self:
        """Before any round. With `start` None the features start at 0."""
        size = disturbance_inlet.shape[1]
        fixed = [features.constant] * affine + ([] if start is None else [start])
        inlet = jnp.column_stack([disturbance_inlet, *fixed])
        first = jnp.concatenate([jnp.zeros(size), jnp.ones(len(fixed))])
        terms = jnp.zeros((lags, len(first), len(first) + 1))
        terms = terms.at[0].set(jnp.column_stack([jnp.outer(first, first) / 2, first]))
        later = jnp.asarray([1.0] * affine + [0.0] * (start is not None), float)
        return cls(
            features, inlet, terms, jnp.zeros(size) if affine else None, later, jnp.zeros((), int)
        )

    def absorb(
        self, disturbances: Float[Array, "round disturbance"], live: Bool[Array, " round"]
    ) -> Self:
        """See `AbstractSummary.absorb`."""
        length, count, lags, level = len(live), live.sum(), len(self.terms), self.level
        live = live[:, None]
        if level is not None:
            mean = jax.lax.stop_gradient(jnp.sum(live * disturbances, axis=0) / count)
            level = jnp.where(self.rounds == 0, mean, level)
            disturbances = disturbances - level
        signal = live * jnp.hstack([disturbances, jnp.tile(self.later, (length, 1))])
        before = self.terms[::-1, :, -1]
        products = self.terms[..., :-1] + lagged_products(before, signal).at[0].multiply(0.5)
        last = jax.lax.dynamic_slice_in_dim(jnp.concatenate([before, signal]), count, lags)
        terms = jnp.concatenate([products, last[::-1, :, None]], axis=2)
        return replace(self, terms=terms, level=level, rounds=self.rounds + count)

    def second_moment(self, policy: PyTree) -> Float[Array, "feature feature"]:
        """$X$. The policy must forget within the lags, or they must cover every round."""
        closed = self.features.closed_loop(policy)
        if self.level is not None:
            drift = self.inlet[:, : len(self.level)] @ self.level
            closed = closed + jnp.outer(drift, self.features.constant)
        series = power_series(closed, self.inlet, self.terms)
        cross, final = product(series[:, :-1], self.inlet.T), series[:, -1]
        return solve_lyapunov(closed, cross + cross.T - jnp.outer(final, final))
