"""Lagged products of a signal, and the matrix power series that reads them."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from ._lyapunov import Square
from ._products import product

_BLOCK = 64


def lagged_products(
    before: Float[Array, "lags signal"], signal: Float[Array, "rounds signal"]
) -> Float[Array, "lags signal signal"]:
    r"""$C_i = \sum_t s_{t-i} s_t^T$ over the rounds of `signal`, which `before` precedes.

    One FFT for each block of `lags` rounds, so the cost is linear in the rounds.
    """
    lags, size = before.shape
    whole = jnp.concatenate([before, signal, jnp.zeros((-len(signal) % lags, size))])
    spectra = jnp.fft.rfft(whole.T.reshape(size, -1, lags), 2 * lags)
    # A shift by half the period moves the previous block to negative times.
    shift = (-1.0) ** jnp.arange(lags + 1)
    current = spectra[:, 1:]
    extended = jnp.conj(current + shift * spectra[:, :-1])

    def add_block(total: Array, block: Array) -> tuple[Array, None]:
        return total + extended[:, None, block] * current[None, :, block], None

    start = jnp.zeros((size, size, lags + 1), spectra.dtype)
    cross = jax.lax.scan(add_block, start, jnp.arange(current.shape[1]))[0]
    return jnp.moveaxis(jnp.fft.irfft(cross)[..., :lags], -1, 0)


@jax.custom_batching.custom_vmap
def _in_any_lane(flag: Bool[Array, ""]) -> Bool[Array, ""]:
    """Under `vmap` all lanes get one answer, so that a `cond` on it still skips work.

    Besides, JAX cannot take a `cond` whose lanes disagree through the oracle's derivative rule.
    """
    return flag


@_in_any_lane.def_vmap
def _any(size: int, batched: list[bool], flags: Array) -> tuple[Array, bool]:
    return _in_any_lane(flags.any()), False


def power_series(
    F: Square, G: Float[Array, "dim signal"], terms: Float[Array, "lags signal columns"]
) -> Float[Array, "dim columns"]:
    r"""$\sum_i F^i G D_i$, for a number of terms $D_i$ that is a power of two."""
    lags, size, columns = terms.shape
    block = min(lags, _BLOCK)
    krylov, power = G, F
    while krylov.shape[1] < block * size:
        krylov, power = jnp.hstack([krylov, power @ krylov]), power @ power
    blocks = terms.reshape(lags // block, block * size, columns)

    def first_block(krylov: Array, power: Square) -> Array:
        return krylov @ blocks[0]

    def all_blocks(krylov: Array, power: Square) -> Array:
        def horner(total: Array, part: Array) -> tuple[Array, None]:
            return part + product(power, total), None

        parts = jnp.einsum("nk,jkc->jnc", krylov, blocks)
        return jax.lax.scan(horner, jnp.zeros_like(parts[0]), parts, reverse=True)[0]

    if lags == block:
        return first_block(krylov, power)
    forgotten = jnp.sum(jnp.abs(power)) < jnp.finfo(F.dtype).eps / 8
    return jax.lax.cond(_in_any_lane(~forgotten), all_blocks, first_block, krylov, power)
