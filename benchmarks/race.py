"""What a job of the suite is, and how one is measured."""

import functools
import resource
import time
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import plain_jax as plain

MOST_REPEATS, SECONDS = 15, 4
# A baseline that takes longer is called once, and its compiling, under a tenth of this, counts.
LONG = 120


def close(theirs, ours):
    for expected, found in zip(*map(jax.tree.leaves, (theirs, ours)), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())


def near(share):
    """A check for two sides that search, or that draw their own moves."""
    return functools.partial(np.testing.assert_allclose, rtol=share)


class Race(NamedTuple):
    """Calls without arguments. `check(theirs, ours)` raises if their results disagree."""

    ours: Callable
    baselines: tuple = ()
    """The quickest one counts."""
    check: Callable = close


class Job(NamedTuple):
    name: str
    set_up: Callable[[], Race]
    least: float | None = None
    """The target for the baseline's time over ours."""
    most: float | None = None
    """The target for our seconds or, if there is a baseline, for our time over its time."""
    float64: bool = False
    one_core: bool = False
    """Its baseline takes minutes, and far longer on more cores."""


def normal(*shape, seed=0):
    return jnp.asarray(np.random.default_rng(seed).normal(size=shape), jnp.float32)


def noisy_wave(horizon, size):
    angles = jnp.arange(horizon)[:, None] / 8 + 2 * normal(size, seed=1)
    return jnp.sin(angles) + 0.3 * normal(horizon, size)


def _timed(call):
    start = time.perf_counter()
    return jax.block_until_ready(call()), time.perf_counter() - start


def measure(job):
    """Seconds and gigabytes. Our side runs first, so that the peak memory is its own."""
    jax.config.update("jax_enable_x64", job.float64)
    if jax.default_backend() != "cpu":  # So that both sides multiply in float32.
        jax.config.update("jax_default_matmul_precision", "highest")
    race = job.set_up()
    result, first = _timed(race.ours)
    who = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(each).ru_maxrss for each in who) / 2**20
    best = [_timed(race.ours)[1]]
    for baseline in race.baselines:
        theirs, seconds = _timed(baseline)
        race.check(theirs, result)
        best.append(seconds if seconds > LONG else _timed(baseline)[1])
    calls = race.ours, *race.baselines
    if repeats := min(MOST_REPEATS, int(SECONDS / sum(best))):
        best = np.minimum(best, plain.race(*calls, repeats=repeats)).tolist()
    baseline = min(best[1:], default=None)
    return {"ours": best[0], "baseline": baseline, "compile": max(0, first - best[0]), "peak": peak}
