"""Batching for speed, checks, long sums, and matrix equations. No name here is public."""

from ._arguments import (
    as_arrays,
    as_count,
    as_floats,
    as_number,
    check_choice,
    check_finite,
    check_positive,
    float_dtype,
    on_host,
    place_of,
)
from ._chunks import even_size, in_chunks, in_parallel, join, split
from ._compile import compiled, untraced
from ._factors import storing_factors
from ._h_infinity import Attenuation, attenuate
from ._jumps import may_jump
from ._lags import lagged_products, power_series
from ._lanes import Program, across, batch_first, batch_last, like, one_lane
from ._lyapunov import definite, matrix_power, solve_lyapunov, spectral_radius, square_root
from ._markov import (
    action_values,
    as_transitions,
    chain_of,
    check_distributions,
    deterministic_policies,
    dobrushin,
    improve,
    long_run_law,
    normalised,
)
from ._matrices import (
    as_columns,
    as_costs,
    as_matrix,
    as_plant,
    as_semidefinite,
    as_vector,
    check_semidefinite,
)
from ._norms import nonzero, norm
from ._products import product
from ._random import Stream, as_key, draw_index, keys_at, stream
from ._riccati import Riccati, riccati_or_flag, solve_riccati, stuck_mode, unit_coordinates
from ._semidefinite import Spectrahedron, positive_part
from ._sums import RunningSum, overflow_as_inf, pairwise_sum
from ._trees import differences, leading_size, replace, select, structure, take, tree_size
from ._user_function import UserFunction

__all__ = [
    "Attenuation",
    "Program",
    "Riccati",
    "RunningSum",
    "Spectrahedron",
    "Stream",
    "UserFunction",
    "across",
    "action_values",
    "as_arrays",
    "as_columns",
    "as_costs",
    "as_count",
    "as_floats",
    "as_key",
    "as_matrix",
    "as_number",
    "as_plant",
    "as_semidefinite",
    "as_transitions",
    "as_vector",
    "attenuate",
    "batch_first",
    "batch_last",
    "chain_of",
    "check_choice",
    "check_distributions",
    "check_finite",
    "check_positive",
    "check_semidefinite",
    "compiled",
    "definite",
    "deterministic_policies",
    "differences",
    "dobrushin",
    "draw_index",
    "even_size",
    "float_dtype",
    "improve",
    "in_chunks",
    "in_parallel",
    "join",
    "keys_at",
    "lagged_products",
    "leading_size",
    "like",
    "long_run_law",
    "matrix_power",
    "may_jump",
    "nonzero",
    "norm",
    "normalised",
    "on_host",
    "one_lane",
    "overflow_as_inf",
    "pairwise_sum",
    "place_of",
    "positive_part",
    "power_series",
    "product",
    "replace",
    "riccati_or_flag",
    "select",
    "solve_lyapunov",
    "solve_riccati",
    "spectral_radius",
    "split",
    "square_root",
    "storing_factors",
    "stream",
    "structure",
    "stuck_mode",
    "take",
    "tree_size",
    "unit_coordinates",
    "untraced",
]
