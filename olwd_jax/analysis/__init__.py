"""What is measured on a game, and what the theory says of it."""

from ._coding import Code as Code, Coding as Coding
from ._derived import Unsettled, move_space as move_space, with_moves
from ._minimax import minimax_value
from ._mutations import mutant as mutant
from ._playout import RandomPlayout
from ._quantities import (
    CONFIDENCE as CONFIDENCE,
    Bound,
    Complexity,
    Interval,
    Kind,
    MinimaxValue,
    OutOfReach,
    WorstCase,
    check_confidence as check_confidence,
    margin as margin,
    mean_and_error as mean_and_error,
)
from ._rates import Rate, fit_rate, regret_rate
from ._regret import policy_regret
from ._score import Regret, RegretCurve
from ._stability import averaged as averaged
from ._structure import Influence, influence, may_read as may_read
from ._together import Field as Field, Scored as Scored, regrets_together as regrets_together
from .bounds import all_bounds, appendix_bounds, corollary_5, lqr_bound, proposition_2, theorem_1
from .complexity import TreeValues, rademacher, tree_values
from .gaps import (
    DualGame,
    Stability,
    dual_stability,
    mixing_gap,
    play_dual,
    run_stability,
    worst_stability,
)

__all__ = [
    "Bound",
    "Complexity",
    "DualGame",
    "Influence",
    "Interval",
    "Kind",
    "MinimaxValue",
    "OutOfReach",
    "RandomPlayout",
    "Rate",
    "Regret",
    "RegretCurve",
    "Stability",
    "TreeValues",
    "Unsettled",
    "WorstCase",
    "all_bounds",
    "appendix_bounds",
    "corollary_5",
    "dual_stability",
    "fit_rate",
    "influence",
    "lqr_bound",
    "minimax_value",
    "mixing_gap",
    "play_dual",
    "policy_regret",
    "proposition_2",
    "rademacher",
    "regret_rate",
    "run_stability",
    "theorem_1",
    "tree_values",
    "with_moves",
    "worst_stability",
]
