"""A checked sweep: its cells, which are the runs that differ only in their seed."""

import dataclasses
import functools
import itertools
import math
from pathlib import Path
from typing import Any, NamedTuple

import jax

from ..game import draw_moves, run_keys, set_up
from ..numerics import tree_size
from ._config import Config, Settings, read_config
from ._errors import blaming
from ._fingerprint import Fingerprints, environment, provenance
from ._kinds import build_variants
from ._variants import ROLES, Variant


class Cell(NamedTuple):
    problem: Variant
    adversary: Variant
    learner: Variant
    horizon: int


class Manifest(NamedTuple):
    """All that it takes to turn a sweep's finished runs into its tables."""

    about: dict[str, Any]
    """The tables' metadata."""
    fingerprints: list[str]
    """For each cell. A stored run is used only if it has its cell's."""

    @property
    def seeds(self) -> int:
        return int(self.about["config"]["seeds"])


@dataclasses.dataclass(frozen=True)
class Plan:
    """Every problem meets every adversary and every learner, at each horizon and seed."""

    settings: Settings
    variants: dict[str, list[Variant]]
    """By role, in the order of `ROLES`."""
    folder: Path
    """Where the user's own modules are."""

    @classmethod
    def of_config(cls, path: Path, model: type[Config] = Config) -> "Plan":
        config = read_config(path, model)
        folder, entries = path.resolve().parent, config.entries()
        return cls(config, {r: build_variants(r, entries[r], folder) for r in ROLES}, folder)

    @property
    def horizons(self) -> list[int]:
        return sorted(self.settings.horizons)

    @property
    def shape(self) -> tuple[int, ...]:
        """The cells are numbered as the entries of an array of this shape."""
        return *map(len, self.variants.values()), len(self.settings.horizons)

    def cells(self) -> list[Cell]:
        return list(map(Cell._make, itertools.product(*self.variants.values(), self.horizons)))

    def is_plotted(self, horizon: int) -> bool:
        return self.settings.plots is not None and horizon == max(self.settings.horizons)

    def check(self) -> dict[tuple[int, int], int]:
        """Raise on a mistake. Gives the size of a move, by the problem's and adversary's index."""
        problems, adversaries, learners = self.variants.values()
        horizon, sizes = self.horizons[-1], {}
        self.settings.check_size(math.prod(self.shape))
        for row, problem in enumerate(problems):
            for learner in learners:
                with blaming(f"{learner.name} on {problem.name}", self.folder):
                    set_up(problem.built, learner.built, adversaries[0].built, horizon)
            for column, adversary in enumerate(adversaries):
                with blaming(f"{problem.name} against {adversary.name}", self.folder):
                    set_up(problem.built, learners[0].built, adversary.built, horizon)
                    draw = functools.partial(draw_moves, problem.built, adversary.built, horizon)
                    keys = run_keys(0, 1)  # A bad value in a random draw costs only its own run.
                    moves = jax.eval_shape(draw, keys) if adversary.built.random else draw(keys)
                typical = tree_size((problem.built.blank_move, problem.built.initial_state))
                sizes[row, column] = typical if moves is None else tree_size(moves) // horizon
        return sizes

    def manifest(self) -> Manifest:
        digest, described = Fingerprints(), {}
        for role, variants in self.variants.items():
            described[role] = [_description(role, variant, digest) for variant in variants]
        about = {
            "config": self.settings.model_dump(mode="json"),
            "variants": described,
            **provenance(),
        }
        prints = ([entry["fingerprint"] for entry in entries] for entries in described.values())
        common = environment(), self.settings.checkpoints, self.settings.restarts
        lengths = [(horizon, self.is_plotted(horizon), common) for horizon in self.horizons]
        cells = itertools.product(*prints, lengths)
        return Manifest(about, [digest(repr(cell)) for cell in cells])


def _description(role: str, variant: Variant, digest: Fingerprints) -> dict[str, Any]:
    entry = {"label": variant.label, "swept": variant.swept}
    entry["fingerprint"] = digest((variant.built, variant.factory))
    if role == "problem":
        return entry | {"policies": variant.built.policies.describe()}
    return entry | ({"adaptive": bool(variant.built.reads)} if role == "adversary" else {})
