"""The three scores of one learner on one entry, as cells of its row."""

import collections
import functools
import timeit
import warnings
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ...analysis import Field, regrets_together
from ...game import AbstractLearner, Status, play, run_keys
from ...search import SearchFailed, search_adversary
from .._errors import describe
from .._ranking import mean_and_margin
from ._suite import SEARCH, Contest

Row = dict[str, Any]

OK, CANNOT_PLAY, FAILED = "ok", "cannot_play", "failed"

_TIMINGS = 3


def _reason(error: Exception) -> str:
    """Its first paragraph, since JAX goes on for a page."""
    return " ".join(describe(error, Path.cwd()).split("\n\n")[0].split())


def _flags(codes: Any) -> tuple[str, str | None]:
    """The commonest status other than OK, if any run has one, and their counts in words."""
    names = [Status(code).name.lower() for code in np.asarray(codes).tolist()]
    counts = collections.Counter(name for name in names if name != OK).most_common()
    words = [f"{name.replace('_', ' ')} in {n} of {len(names)} runs" for name, n in counts]
    return (counts[0][0], "; ".join(words)) if counts else (OK, None)


class Judge:
    """Scores learners on one entry. They meet the same moves, and share the comparators."""

    def __init__(self, contest: Contest) -> None:
        self.contest = contest

    @functools.cached_property
    def _field(self) -> Field:
        problem, adversary, horizon, seeds = self.contest
        return Field.of(problem, adversary, horizon, run_keys(0, seeds), checkpoints=1)

    def __call__(self, learner: AbstractLearner, search: bool) -> Row:
        try:
            speed = self._speed(learner)
        except Exception as error:
            return {"status": CANNOT_PLAY, "note": _reason(error)}
        return speed | self._regret(learner) | (self._searched(learner) if search else {})

    def _speed(self, learner: AbstractLearner) -> Row:
        """Of one run. In a batch, a learner that draws nothing would be played once for all."""
        problem, adversary, horizon, _ = self.contest

        def game() -> None:
            jax.block_until_ready(play(problem, learner, adversary, horizon=horizon).losses)

        game()  # This one compiles.
        seconds = min(timeit.repeat(game, number=1, repeat=_TIMINGS))
        return {"rounds_per_second": horizon / seconds}

    def _regret(self, learner: AbstractLearner) -> Row:
        field = self._field
        try:
            result = regrets_together([(field, learner)])[0].regret
        except Exception as error:
            return {"status": FAILED, "note": _reason(error)}
        status, note = _flags(result.status)
        if status != OK:
            return {"status": status, "note": note}
        regret, margin = mean_and_margin(result.regret)
        return {
            "status": OK,
            "regret": float(regret),
            "regret_margin": float(margin),
            "comparator_loss": float(np.mean(result.comparator_loss, dtype=float)),
            "comparator_certified": bool(result.comparator.certified.all()),
            "note": None if result.comparator.converged.all() else "comparator not converged",
        }

    def _searched(self, learner: AbstractLearner) -> Row:
        problem = self.contest.problem
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".* fresh runs .* are flagged")
                found = search_adversary(problem, learner, progress=False, **SEARCH)
        except Exception as error:
            status = Status.DIVERGED.name.lower() if isinstance(error, SearchFailed) else FAILED
            return {"searched_status": status, "searched_note": _reason(error)}
        status, note = _flags(found.regret.status)
        numbers = {"searched_regret": found.value, "searched_lower": found.lower}
        about = {"searched_status": status, "searched_note": note, "searched_method": found.method}
        return about | (numbers if status == OK else {})
