"""Improve sequences of listed moves by mutation.

Evolution strategies climb a smoothed value, which hides a sequence that is good only as a whole.
"""

import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from ..analysis import mutant
from ..oracle import AbstractSampled
from ._common import values_at

_PARENTS = 64


def breed(
    objective: AbstractSampled,
    points: Float[Array, "point free"],
    key: PRNGKeyArray,
    horizon: int,
    trials: int,
) -> Float[np.ndarray, " free"]:
    """The best descendant of `points`, which score each move in each round, on one sample."""
    scores = np.asarray(points).reshape(len(points), horizon, -1)
    codes, seen = np.eye(scores.shape[2], dtype=scores.dtype), set()
    rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    pool: list[tuple[float, np.ndarray]] = []

    def consider(sequence: np.ndarray) -> None:
        if (name := hash(sequence.tobytes())) not in seen:
            seen.add(name)
            pool.append(
                (values_at(objective, [codes[sequence].ravel()], key, horizon)[0], sequence)
            )
            pool.sort(key=lambda entry: entry[0])
            del pool[_PARENTS:]

    for sequence in scores.argmax(axis=2):
        consider(sequence)
    for _ in range(trials):
        child = pool[rng.integers(len(pool))][1]
        for _ in range(rng.geometric(0.6)):
            child = mutant(rng, child, len(codes))
        consider(child)
    return codes[pool[0][1]].ravel()
