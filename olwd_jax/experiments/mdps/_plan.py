"""Build the MDPs and the methods that a config names."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ... import mdp as rl
from ...game import MOST_ROUNDS, AbstractLearner
from ...mdp import check_tables, rounds_of
from .._config import Entry
from .._errors import blaming, unknown
from .._kinds import build_variants, check_arguments, import_function
from .._variants import check_distinct
from ._config import MDPConfig

MOST_POLICY_ENTRIES = 20_000_000
"""The most seeds times pairs. Each run keeps a policy for each checkpoint."""

Method = Callable[..., rl.Learned]

_KINDS: dict[str, Callable[..., Any]] = {
    "tables": rl.MDP,
    "gymnasium": rl.from_gymnasium,
    "garnet": rl.garnet,
    "forest": rl.forest,
    "chain": rl.chain,
    "gridworld": rl.gridworld,
}
_METHODS: dict[str, Method] = {
    **{preset: functools.partial(rl.learn, preset=preset) for preset in rl.PRESETS},
    "q_learning": rl.q_learning,
    "plug_in": rl.plug_in,
}


def _build(entry: Entry, config: MDPConfig, folder: Path) -> rl.MDP:
    settings = dict(entry.model_extra or {})
    if entry.sweep:
        raise ValueError("an MDP has no `sweep`: list each variant as an entry.")
    if entry.kind != "python" and entry.kind not in _KINDS:
        raise ValueError(unknown("kind", entry.kind, [*_KINDS, "python"]))
    maker = _KINDS.get(entry.kind) or import_function(
        "factory", settings.pop("factory", None), folder
    )
    if config.discount is not None:
        if "discount" not in inspect.signature(maker).parameters:
            raise ValueError("the config has a `discount`, so the factory must take one.")
        settings.setdefault("discount", config.discount)
    check_arguments(maker, settings)
    mdp = maker(**settings)
    check_tables(mdp, "The true gap")
    if mdp.pairs * config.seeds > MOST_POLICY_ENTRIES:
        raise ValueError(
            f"it has {mdp.pairs * config.seeds:,} pairs × `seeds`, and the limit is "
            f"{MOST_POLICY_ENTRIES:,}."
        )
    sweeping = config.learners or set(config.methods) - {"pairs", "paper"}
    rounds_of(config.samples, *((mdp.pairs, MOST_ROUNDS) if sweeping else (2,)))
    return mdp


def build_mdps(config: MDPConfig, folder: Path) -> dict[str, rl.MDP]:
    """By label."""
    labels, mdps = [entry.name for entry in config.mdps], {}
    check_distinct("MDP", labels)
    for label, entry in zip(labels, config.mdps, strict=True):
        with blaming(f"MDP {label!r}", folder):
            mdps[label] = _build(entry, config, folder)
    return mdps


def _on_sweeps(learner: AbstractLearner, mdp: rl.MDP, *, samples: int, runs: int) -> rl.Learned:
    return rl.reduce(
        mdp, learner, rounds=samples // mdp.pairs, gradients="sweeps", tail=True, runs=runs
    )


def build_methods(config: MDPConfig, folder: Path) -> dict[str, Method]:
    """By name. Each takes an MDP, `samples` and `runs`."""
    learners = build_variants("learner", config.learners, folder)
    check_distinct("method", [*config.methods, *(learner.name for learner in learners)])
    methods: dict[str, Method] = {name: _METHODS[name] for name in config.methods}
    return methods | {one.name: functools.partial(_on_sweeps, one.built) for one in learners}
