"""Learners: ways to pick a policy each round."""

from ._bpc import BPC
from ._doubling import Doubling
from ._fixed import AbstractFixed as AbstractFixed, Fixed, Riccati
from ._follow_the_leader import FollowTheLeader
from ._ftpl import FTPL
from ._gaps import GAPS
from ._gpc import GPC
from ._gradient_descent import LazyProjectedGradient, OnlineGradientDescent
from ._h_infinity import HInfinity
from ._hedge import Hedge, LazyHedge
from ._mdpe import MDPE
from ._mini_batch import MiniBatch
from ._mirror_descent import MirrorDescent
from ._optax import Optax
from ._oreps import OREPS
from ._pi import PI
from ._printed_mdp_hedge import PrintedMDPHedge
from ._rerm import RERM
from ._sdp import SDP
from ._thermostat import Thermostat
from ._tracker import Tracker

__all__ = [
    "BPC",
    "FTPL",
    "GAPS",
    "GPC",
    "MDPE",
    "OREPS",
    "PI",
    "RERM",
    "SDP",
    "Doubling",
    "Fixed",
    "FollowTheLeader",
    "HInfinity",
    "Hedge",
    "LazyHedge",
    "LazyProjectedGradient",
    "MiniBatch",
    "MirrorDescent",
    "OnlineGradientDescent",
    "Optax",
    "PrintedMDPHedge",
    "Riccati",
    "Thermostat",
    "Tracker",
]
