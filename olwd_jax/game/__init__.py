"""The interfaces of the game, one round of it, and the loops that play it."""

from ._adversary import AbstractAdversary, AbstractMemorylessAdversary, Observation
from ._constants import Constants
from ._counterfactual import (
    PARTICLES as PARTICLES,
    counterfactual_losses,
    counterfactual_totals,
    unroll_batch as unroll_batch,
)
from ._engine import Game as Game, as_before as as_before
from ._guarantee import Guarantee
from ._inputs import (
    check_kind as check_kind,
    check_spaces as check_spaces,
    read_moves as read_moves,
    read_policies as read_policies,
    read_weights as read_weights,
)
from ._learner import AbstractLearner, Distribution, Feedback
from ._linear import AbstractLinearProblem, LQMove, LQPolicy, LQState, as_linear as as_linear
from ._match import (
    MOST_ROUNDS as MOST_ROUNDS,
    as_horizon as as_horizon,
    check_answers as check_answers,
    draw_moves as draw_moves,
    play_runs as play_runs,
    run_keys as run_keys,
    set_up as set_up,
)
from ._play import Trajectories, play
from ._problem import AbstractProblem, Move, Policy, State
from ._round import advance as advance, first_state as first_state, noise_at as noise_at
from ._shapes import check_shapes as check_shapes
from ._stationary import stationary_loss
from ._status import Status
from ._structures import (
    AbstractSwitchingProblem,
    AbstractTabularProblem,
    AbstractTrackingProblem,
    SignedMove,
    as_structure as as_structure,
)
from ._summary import AbstractSummary
from ._tree import AbstractTree, Tree
from ._unroll import unroll as unroll

__all__ = [
    "AbstractAdversary",
    "AbstractLearner",
    "AbstractLinearProblem",
    "AbstractMemorylessAdversary",
    "AbstractProblem",
    "AbstractSummary",
    "AbstractSwitchingProblem",
    "AbstractTabularProblem",
    "AbstractTrackingProblem",
    "AbstractTree",
    "Constants",
    "Distribution",
    "Feedback",
    "Guarantee",
    "LQMove",
    "LQPolicy",
    "LQState",
    "Move",
    "Observation",
    "Policy",
    "SignedMove",
    "State",
    "Status",
    "Trajectories",
    "Tree",
    "counterfactual_losses",
    "counterfactual_totals",
    "play",
    "stationary_loss",
]
