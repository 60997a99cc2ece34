"""Read and check the config of a search, and build the arguments that it names."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field, StrictBool

from ... import search
from ...game import MOST_ROUNDS
from .._config import Closed, Count, Entry
from .._errors import unknown
from .._kinds import build_variants

SEARCHES: dict[str, Callable[..., search.Found]] = {
    "policy": search.search_policy,
    "settings": search.tune,
    "adversary": search.search_adversary,
    "robust": search.search_robust,
}
ROLES = ("problem", "learner", "adversary")

Share = Annotated[float, Field(strict=True)]


class Options(Closed):
    """The options of all the searches. One that is left out has the function's default."""

    optimiser: Entry | None = None
    method: str | None = None
    steps: Annotated[Count, Field(le=100_000)] | None = None
    restarts: Annotated[Count, Field(le=256)] | None = None
    rollouts: Annotated[Count, Field(le=65_536)] | None = None
    runs: Annotated[Count, Field(le=1_000_000)] | None = None
    turns: Annotated[Count, Field(le=100)] | None = None
    policies: Entry | None = None
    start: Any = None
    tail: Share | None = None
    checkpoint: StrictBool | None = None
    truncate: Count | None = None
    settings: list[str] | dict[str, Entry] | None = None
    adaptive: StrictBool | None = None
    measure: str | None = None
    confidence: Share | None = None


class SearchConfig(Closed):
    """One search, on one problem."""

    title: str = "Search"
    description: str = ""
    find: Literal["policy", "settings", "adversary", "robust"]
    horizon: Annotated[Count, Field(le=MOST_ROUNDS)]
    seed: Annotated[int, Field(ge=0, lt=2**31, strict=True)] = 0
    problem: Entry
    learner: Entry | None = None
    adversary: Entry | None = None
    search: Options = Options()

    @pydantic.model_validator(mode="before")
    @classmethod
    def _not_a_sweep(cls, data: Any) -> Any:
        if isinstance(data, dict) and "problems" in data:
            raise ValueError("it is a config for `olwd run`. A search has `find` and [problem].")
        return data

    @pydantic.model_validator(mode="after")
    def _fits_the_search(self) -> "SearchConfig":
        taken, who = inspect.signature(SEARCHES[self.find]).parameters, f'find = "{self.find}"'
        for role in ROLES:
            if (role in taken) == (getattr(self, role) is None):
                raise ValueError(f"{who} {'needs' if role in taken else 'takes no'} [{role}].")
        for name in self.search.model_fields_set - taken.keys():
            valid = Options.model_fields.keys() & taken.keys()
            raise ValueError(f"with {who}, [search] has an {unknown('option', name, valid)}")
        return self


def arguments(config: SearchConfig, folder: Path) -> dict[str, Any]:
    """What to call the search with. Paths are relative to `folder`."""

    def built(role: str, value: Any) -> Any:
        if role == "settings" and isinstance(value, dict):
            return {name: built("space", space) for name, space in value.items()}
        if not isinstance(value, Entry):
            return value
        if value.sweep:
            raise ValueError(f"a search has one {role}, so it takes no `sweep`.")
        return build_variants("space" if role == "policies" else role, [value], folder)[0].built

    given = {role: getattr(config, role) for role in ROLES} | dict(config.search)
    named = {name: built(name, value) for name, value in given.items() if value is not None}
    return named | {"horizon": config.horizon, "key": config.seed}
