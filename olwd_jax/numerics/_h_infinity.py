"""State feedback that bounds the gain from a disturbance to the root of a quadratic cost."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from ._compile import compiled
from ._lyapunov import Square, spectral_radius
from ._norms import nonzero
from ._riccati import Riccati, doubling, unit_coordinates

# The search for the least gamma spans this factor, and narrows it to one part in 10^5.
_SPAN = 1e5
_HALVINGS = 20


class Attenuation(eqx.Module):
    """From rest, `u = gain @ x` pays at most `gamma**2` times the disturbances' energy."""

    gain: Float[Array, "input state"]
    gamma: Float[Array, ""]
    solved: Bool[Array, ""]


def _game(F: Square, B: Array, E: Array, P: Square, H: Square) -> tuple[Array, Array]:
    """The change of gain that keeps the norm at most 1, and whether it does.

    `F`, `P` and `H` are the loop, cost-to-go and input cost of the Riccati gain. The equation is
    for `Z`, what the adversary adds to `P`, so the costs need not be definite.
    """
    one, identity = jnp.eye(E.shape[1]), jnp.eye(len(F))
    push = E @ jnp.linalg.solve(one - E.T @ P @ E, E.T)
    A, G, first = F + F @ push @ P, B @ jnp.linalg.solve(H, B.T) - F @ push @ F.T, P @ push @ P
    Z = doubling(A, G, first)
    Z = (Z + Z.T) / 2
    residual = first + A.T @ Z @ jnp.linalg.solve(identity + G @ Z, A) - Z
    change = -jnp.linalg.solve(H + B.T @ Z @ B, B.T @ Z @ F)
    # These three are the premises of the bounded real lemma, so they certify the norm.
    solves = jnp.abs(residual).max() <= jnp.sqrt(jnp.finfo(Z.dtype).eps) * jnp.abs(Z).max()
    concave = jnp.linalg.eigvalsh(one - E.T @ (P + F.T @ Z @ (F + B @ change)) @ E)[0] > 0
    return change, solves & concave & (spectral_radius(F + B @ change) < 1)


@compiled
def attenuate(
    A: Square, B: Array, E: Array, riccati: Riccati, gamma: Array | None, margin: Array
) -> Attenuation:
    """The central H-infinity gain for `x' = A x + B u + E z`, with the costs of `riccati`.

    Without `gamma`, it is `1 + margin` times the least that is feasible. That is found by
    bisection, and derivatives treat it as a constant.
    """
    to_unit, from_unit = unit_coordinates(riccati.cost_to_go)
    F = to_unit @ (A + B @ riccati.gain) @ from_unit
    P = from_unit.T @ riccati.cost_to_go @ from_unit
    B, E = to_unit @ B, to_unit @ E

    def halve(_: int, ends: tuple[Array, Array]) -> tuple[Array, Array]:
        middle = jnp.sqrt(ends[0]) * jnp.sqrt(ends[1])
        fits = _game(*jax.lax.stop_gradient((F, B, E / middle, P, riccati.input_cost)))[1]
        return jnp.where(fits, ends[0], middle), jnp.where(fits, middle, ends[1])

    if gamma is None:
        # No gain can make one kick cost less than the Riccati gain does.
        low = nonzero(jnp.sqrt(jnp.linalg.eigvalsh(jax.lax.stop_gradient(E.T @ P @ E))[-1]))
        gamma = (1 + margin) * jax.lax.fori_loop(0, _HALVINGS, halve, (low, _SPAN * low))[1]
    change, solved = _game(F, B, E / gamma, P, riccati.input_cost)
    return Attenuation(riccati.gain + change @ to_unit, gamma, solved)
