"""Every linear problem as plain state feedback, on features: (state error, 1, past disturbances).

The lift, the stationary loss and the summaries are written once, on this form.
"""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from ..game import LQPolicy
from ..numerics import product, solve_lyapunov
from ._lq_policies import stacked

Square = Float[Array, "feature feature"]


class Features(eqx.Module):
    """`f' = A f + B u + inlet @ w + constant`, where `w` is less its nominal value."""

    A: Square
    B: Float[Array, "feature input"]
    inlet: Float[Array, "feature state"]
    constant: Float[Array, " feature"]
    """Picks the feature that is 1, and is all zeros if there is none."""

    @classmethod
    def of(cls, A: Array, B: Array, drift: Array | None, memory: int) -> "Features":
        """For the error `e' = A e + B u + drift + w`."""
        d = len(A)
        past = d + (drift is not None)
        size = past + memory * d
        shift = jnp.eye(size, k=-d).at[:, :past].set(0).at[:d, :d].set(A)
        inlet = jnp.eye(size, d) + jnp.eye(size, d, k=-past)
        constant = jnp.zeros(size)
        if drift is not None:
            shift, constant = shift.at[:d, d].set(drift), constant.at[d].set(1)
        return cls(shift, jnp.pad(B, [(0, size - d), (0, 0)]), inlet, constant)

    def gain(self, policy: LQPolicy | Array) -> Float[Array, "input feature"]:
        gain = stacked(policy)
        return jnp.pad(gain, [(0, 0), (0, len(self.A) - gain.shape[1])])

    def closed_loop(self, policy: LQPolicy | Array) -> Square:
        return self.A + product(self.B, self.gain(policy))

    def cost(self, policy: LQPolicy | Array, moment: Square, Q: Array, R: Array) -> Array:
        """The loss summed over features whose outer products sum to `moment`."""
        gain, d = self.gain(policy), len(Q)
        return jnp.sum(Q * moment[:d, :d]) + jnp.sum(product(R, gain) * product(gain, moment))

    def scatter(self, policy: LQPolicy | Array, noise: Float[Array, "state state"]) -> Square:
        """The covariance at which white noise settles; infinite if the policy is unstable."""
        return solve_lyapunov(self.closed_loop(policy), self.inlet @ noise @ self.inlet.T)
