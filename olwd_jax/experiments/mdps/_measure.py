"""The true gaps of what a method learns, and the tables that store them."""

import dataclasses
import json
from typing import Any

import numpy as np
import pyarrow as pa

from ... import mdp as rl
from .._fingerprint import provenance
from ._config import MDPConfig

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Task:
    """An MDP, and the numbers that its gaps are set against."""

    label: str
    mdp: rl.MDP
    optimum: float
    uniform_gap: float

    @classmethod
    def of(cls, label: str, mdp: rl.MDP) -> "Task":
        uniform = np.full(mdp.rewards.shape, 1 / mdp.actions)
        return cls(label, mdp, float(rl.policy_iteration(mdp).value), float(rl.gap(mdp, uniform)))


@dataclasses.dataclass(frozen=True)
class Outcome:
    """One method's runs on one MDP. If it failed, there is an `error` and there are no gaps."""

    task: Task
    method: str
    samples: np.ndarray
    gaps: np.ndarray
    """`[seed, checkpoint]`."""
    certificates: np.ndarray | None = None
    error: str | None = None


def about(config: MDPConfig) -> dict[str, Any]:
    """What is needed to repeat the run."""
    return {"config": config.model_dump(mode="json"), **provenance()}


_NAMES = {"mdp": pa.string(), "method": pa.string(), "seed": pa.int64(), "samples": pa.int64()}
_CURVES = _NAMES | {"gap": pa.float64()}
_NUMBERS = dict.fromkeys(["certificate", "optimum", "uniform_gap", "discount"], pa.float64())
_RESULTS = _CURVES | _NUMBERS | {"status": pa.string(), "error": pa.string()}


def tabulate(outcomes: list[Outcome], config: MDPConfig) -> dict[str, pa.Table]:
    """`results` has a row for each run, and `curves` one for each of its checkpoints."""
    results, curves = [], []
    for outcome in outcomes:
        task, bounds = outcome.task, outcome.certificates
        for seed, gaps in enumerate(outcome.gaps):
            run = {"mdp": task.label, "method": outcome.method, "seed": seed}
            points = zip(outcome.samples.tolist(), gaps.tolist(), strict=True)
            curve = [run | {"samples": samples, "gap": gap} for samples, gap in points]
            facts = {
                "certificate": None if bounds is None else float(bounds[seed]),
                "optimum": task.optimum,
                "uniform_gap": task.uniform_gap,
                "discount": float(task.mdp.discount),
                "status": "failed" if outcome.error else "ok",
                "error": outcome.error,
            }
            results.append((curve[-1] if curve else run) | facts)
            curves += curve
    metadata = {"format_version": str(FORMAT_VERSION), "olwd": json.dumps(about(config))}
    return {
        "results": pa.Table.from_pylist(results, pa.schema(_RESULTS, metadata)),
        "curves": pa.Table.from_pylist(curves, pa.schema(_CURVES, metadata)),
    }
