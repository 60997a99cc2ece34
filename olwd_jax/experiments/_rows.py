"""The rows of a finished batch: one for each run, with its curve in lists."""

import json
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import pyarrow as pa

from ..analysis import Scored
from ..game import Status
from ..numerics import leading_size, tree_size

FAILED = "failed"
MOST_SHOWN = 64
"""The most numbers of a policy that are written out as text."""

LOSSES = dict.fromkeys(["regret", "learner_loss", "comparator_loss"], pa.float64())
CURVE = {"round": pa.int64(), **LOSSES, "comparator_converged": pa.bool_()}
RUN = {
    **LOSSES,
    "comparator_converged": pa.bool_(),
    "status": pa.string(),
    "comparator_certified": pa.bool_(),
    "comparator_binds": pa.bool_(),
    "comparator_policy": pa.string(),
    "guarantee": pa.float64(),
    "error": pa.string(),
    "device": pa.string(),
}
PATHS = ("state", "input", "best_state", "best_input")
SCHEMA = pa.schema(
    {"fingerprint": pa.string(), "seed": pa.int64(), **RUN}
    | {f"curve.{name}": pa.list_(kind) for name, kind in CURVE.items()}
    | dict.fromkeys(PATHS, pa.list_(pa.float64()))
)

Rows = dict[str, Sequence[Any]]
"""Columns of `SCHEMA` for the runs of one cell. Those that are left out are null."""


def failed_rows(fingerprint: str, seeds: Sequence[int], error: str) -> Rows:
    """Runs that raised an error."""
    texts = {"fingerprint": fingerprint, "status": FAILED, "error": error}
    return {"seed": seeds, **{name: [text] * len(seeds) for name, text in texts.items()}}


def named_arrays(tree: Any) -> dict[str, list]:
    """The leaves as lists, by dotted names."""
    named = jax.tree.leaves_with_path(tree)
    return {
        jax.tree_util.keystr(path, simple=True, separator=".") or "policy": np.asarray(x).tolist()
        for path, x in named
    }


def _as_json(policies: Any, count: int) -> list[str | None]:
    if tree_size(policies) > MOST_SHOWN * leading_size(policies):
        return [None] * count
    named = named_arrays(policies)
    return [json.dumps({name: runs[run] for name, runs in named.items()}) for run in range(count)]


def measured_rows(
    fingerprint: str, seeds: Sequence[int], scored: Scored, paths: dict[str, np.ndarray] | None
) -> Rows:
    """The first runs of `scored`, one for each seed. The `paths` are those of the very first."""
    count, result = len(seeds), scored.regret
    flags = ("converged", "certified", "binds")
    arrays = {name: getattr(result, name) for name in LOSSES}
    arrays |= {f"comparator_{flag}": getattr(result.comparator, flag) for flag in flags}
    arrays |= {f"curve.{name}": getattr(result.curve, name) for name in LOSSES}
    arrays["curve.round"] = result.curve.rounds
    arrays["curve.comparator_converged"] = result.curve.converged
    arrays["guarantee"] = np.where(np.isnan(scored.guarantee), None, scored.guarantee)  # type: ignore[call-overload]
    return {
        "fingerprint": [fingerprint] * count,
        "seed": seeds,
        "status": [Status(code).name.lower() for code in result.status[:count].tolist()],
        "comparator_policy": _as_json(result.comparator.policy, count),
        "device": [jax.devices()[0].device_kind] * count,
        **{name: array[:count].tolist() for name, array in arrays.items()},
        **{
            name: [path.astype(float), *[None] * (count - 1)]
            for name, path in (paths or {}).items()
        },
    }


def as_table(cells: list[Rows]) -> pa.Table:
    """The rows of some cells, one after another."""
    columns = {
        name: [value for rows in cells for value in rows.get(name, [None] * len(rows["seed"]))]
        for name in SCHEMA.names
    }
    return pa.Table.from_pydict(columns, SCHEMA)
