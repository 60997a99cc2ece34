"""Reinforcement learning reduced to no-regret learning, and the baselines to judge it by."""

from ._baselines import plug_in, q_learning
from ._bases import Bases, BasisPolicy
from ._bracket import Solution
from ._generators import chain, forest, garnet, gridworld
from ._gymnasium import from_gymnasium
from ._inflated import inflated
from ._learn import PRESETS, learn, rounds_of as rounds_of
from ._learned import Curve, Learned
from ._mdp import MDP, AbstractMDP, check_tables as check_tables, stack
from ._objects import (
    Point,
    advantage,
    balance,
    bifunction,
    certificate,
    lagrangian,
    occupancy,
    policy_of,
    residual,
    values_of,
)
from ._planning import gap, linear_program, policy_iteration, value_iteration
from ._reduce import reduce
from ._reduction import Reduction
from ._simulator import Simulator
from ._solve import solve
from ._transitions import Sparse

__all__ = [
    "MDP",
    "PRESETS",
    "AbstractMDP",
    "Bases",
    "BasisPolicy",
    "Curve",
    "Learned",
    "Point",
    "Reduction",
    "Simulator",
    "Solution",
    "Sparse",
    "advantage",
    "balance",
    "bifunction",
    "certificate",
    "chain",
    "forest",
    "from_gymnasium",
    "gap",
    "garnet",
    "gridworld",
    "inflated",
    "lagrangian",
    "learn",
    "linear_program",
    "occupancy",
    "plug_in",
    "policy_iteration",
    "policy_of",
    "q_learning",
    "reduce",
    "residual",
    "solve",
    "stack",
    "value_iteration",
    "values_of",
]
