"""Online learning with dynamics: play the game, measure policy regret, differentiate through it.

Names load on first use, because importing JAX alone takes over a second.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import (
        adversaries,
        analysis,
        game,
        learners,
        mdp,
        numerics,
        oracle,
        problems,
        search,
        spaces,
    )
    from .analysis import minimax_value, policy_regret, rademacher
    from .experiments import fit_rates, scoreboard, sweep, vary
    from .game import (
        AbstractAdversary,
        AbstractLearner,
        AbstractProblem,
        Constants,
        Distribution,
        Guarantee,
        Status,
        Tree,
        counterfactual_losses,
        counterfactual_totals,
        play,
        stationary_loss,
    )
    from .oracle import best_in_hindsight
    from .problems import make_problem
    from .search import search_policy

__all__ = [
    "AbstractAdversary",
    "AbstractLearner",
    "AbstractProblem",
    "Constants",
    "Distribution",
    "Guarantee",
    "Status",
    "Tree",
    "adversaries",
    "analysis",
    "best_in_hindsight",
    "counterfactual_losses",
    "counterfactual_totals",
    "fit_rates",
    "game",
    "learners",
    "make_problem",
    "mdp",
    "minimax_value",
    "numerics",
    "oracle",
    "play",
    "policy_regret",
    "problems",
    "rademacher",
    "scoreboard",
    "search",
    "search_policy",
    "spaces",
    "stationary_loss",
    "sweep",
    "vary",
]

_HOMES = ("game", "oracle", "problems", "analysis", "search", "experiments")
_PACKAGES = (*_HOMES, "adversaries", "learners", "mdp", "numerics", "spaces")


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f".{name}", __name__)
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    homes = (importlib.import_module(f".{home}", __name__) for home in _HOMES)
    globals()[name] = next(getattr(home, name) for home in homes if name in home.__all__)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
