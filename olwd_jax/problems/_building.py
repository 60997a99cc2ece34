"""A building as a network of thermal nodes."""

from typing import Any, ClassVar

import jax.numpy as jnp
from jax.scipy.linalg import expm
from jaxtyping import Array

from ..numerics import as_matrix, as_vector, check_positive, compiled, on_host
from ..spaces import AbstractSpace
from ._lq import AbstractLQ


@compiled
def _sampled(
    capacities: Array, couplings: Array, leaks: Array, apertures: Array, hours: Array
) -> Array:
    """`[A, B, E]`, exact when the heat flow and the weather are constant over a round."""
    count = len(capacities)
    between = couplings - jnp.diag(couplings.sum(axis=1) + leaks)
    flows = jnp.column_stack([between, jnp.eye(count, 1), leaks, apertures / 1000])
    return expm(jnp.pad(flows * (hours / capacities[:, None]), [(0, 3), (0, 0)]))[:count]


class Building(AbstractLQ):
    """Keep the first node, the air, at a setpoint by heating and cooling it.

    The state is the nodes' temperatures in °C, and the input a heat flow in kW. A move is the pair
    (outside temperature in °C, sunshine in W/m²). The loss is the air's squared error plus
    `effort_cost` times the squared input. Every node starts at the setpoint.
    """

    default_noise: ClassVar[float | None] = None

    def __init__(
        self,
        capacities: Any,
        couplings: Any,
        leaks: Any,
        apertures: Any,
        *,
        setpoint: float = 21.0,
        effort_cost: float = 0.5,
        hours: float = 1.0,
        nominal_weather: Any = None,
        memory: int = 0,
        radius: float | None = None,
        moves: AbstractSpace | None = None,
    ) -> None:
        """Set the network up.

        Args:
            capacities: Each node's heat capacity, in kWh/K.
            couplings: The symmetric matrix of conductances between nodes, in kW/K.
            leaks: Each node's conductance to the outside, in kW/K.
            apertures: The area of sunshine that each node absorbs, in m².
            hours: The length of a round.
            nominal_weather: The move that the Riccati policy's offset is made for. By default
                it is dark, and as warm outside as the setpoint.
            memory, radius, moves: As for `DisturbedLQ`.
        """
        capacities = jnp.atleast_1d(as_matrix("capacities", capacities))
        count, couplings = len(capacities), jnp.atleast_2d(as_matrix("couplings", couplings))
        known = on_host(couplings)
        if couplings.shape != (count, count) or (known is not None and (known != known.T).any()):
            raise ValueError(f"`couplings` must be a symmetric {count} by {count} matrix.")
        leaks = as_vector("leaks", leaks, count)
        apertures = as_vector("apertures", apertures, count)
        length, target = as_vector("hours", hours, 1), as_vector("setpoint", setpoint, 1)
        for name, value in [("capacities", capacities), ("hours", length)]:
            check_positive(name, value)
        for name, value in [("couplings", couplings), ("leaks", leaks), ("apertures", apertures)]:
            check_positive(name, value, zero=True)
        sampled = _sampled(capacities, couplings, leaks, apertures, length)
        A, B, E = sampled[:, :count], sampled[:, count], sampled[:, count + 1 :]
        nominal = jnp.append(target, 0) if nominal_weather is None else nominal_weather
        super().__init__(
            A,
            B,
            jnp.zeros((count, count)).at[0, 0].set(1),
            effort_cost,
            initial_state=jnp.repeat(target, count),
            disturbance_matrix=E,
            setpoint=jnp.repeat(target, count),
            nominal_disturbance=as_vector("nominal_weather", nominal, 2),
            memory=memory,
            radius=radius,
            moves=moves,
        )
