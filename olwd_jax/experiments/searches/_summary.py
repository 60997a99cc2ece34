"""The facts of a finished search, for the terminal, the report and `search.json` alike."""

import math
from typing import Any

import numpy as np

from ...analysis import policy_regret
from ...game import Status
from ...numerics import tree_size
from ...search import Found, FoundAdversary, FoundLearner, FoundPolicy, FoundRobust
from .._fingerprint import provenance
from .._rows import MOST_SHOWN, named_arrays
from ._config import SearchConfig

FORMAT_VERSION = 1


def _quantity(config: SearchConfig) -> str:
    tail, default = config.search.tail or 1, "loss" if config.find == "robust" else "regret"
    if config.find == "policy":
        return "total loss" if tail == 1 else f"total loss in the worst {100 * tail:g}% of runs"
    return "total loss" if (config.search.measure or default) == "loss" else "policy regret"


def _number(value: Any) -> float | None:
    """JSON has no infinity."""
    return float(value) if math.isfinite(value) else None


def _arrays(tree: Any) -> dict[str, Any]:
    return {} if tree_size(tree) > MOST_SHOWN else named_arrays(tree)


def _untuned(found: FoundLearner, given: dict[str, Any]) -> float | None:
    players = given["problem"], given["learner"], given["adversary"]
    before = policy_regret(*players, horizon=given["horizon"], key=found.key, runs=found.runs)
    return _number(before.regret.mean()) if (before.status == Status.OK).all() else None


def summarise(found: Found, config: SearchConfig, given: dict[str, Any]) -> dict[str, Any]:
    """What `search.json` holds. `given` are the search's arguments."""
    facts: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "quantity": _quantity(config),
        "value": _number(found.value),
        "standard_error": _number(found.standard_error),
        "runs": found.runs,
        "method": found.method,
        "failed_restarts": found.failed,
    }
    if isinstance(found, FoundLearner | FoundAdversary | FoundRobust):
        facts["flagged_runs"] = int(np.sum(found.regret.status != Status.OK))
    if isinstance(found, FoundLearner):
        facts |= {"untuned": _untuned(found, given), "arrays": _arrays(found.settings)}
    if isinstance(found, FoundAdversary):
        facts["lower"] = _number(found.lower)
    if isinstance(found, FoundPolicy | FoundRobust):
        facts["arrays"] = _arrays(found.policy)
    return facts | {"config": config.model_dump(mode="json", exclude_unset=True), **provenance()}


def rows(facts: dict[str, Any]) -> list[tuple[str, str]]:
    """The facts as a table of two columns."""

    def text(value: float | None) -> str:
        return "not finite, or flagged" if value is None else f"{value:,.6g}"

    table = [(facts["quantity"].capitalize(), text(facts["value"]))]
    if facts["runs"] > 1:
        table += [("Standard error", text(facts["standard_error"]))]
        table += [("Fresh runs", f"{facts['runs']:,}")]
    names = {"untuned": "Before tuning, on the same runs", "lower": "The worst case is at least"}
    table += [(name, text(facts[key])) for key, name in names.items() if key in facts]
    for name, values in facts.get("arrays", {}).items():
        table.append((name, np.array2string(np.array(values), precision=5, separator=", ")))
    counts = {"failed_restarts": "Restarts that failed", "flagged_runs": "Fresh runs flagged"}
    table += [(name, str(facts[key])) for key, name in counts.items() if facts.get(key)]
    return [*table, ("Method", facts["method"])]
