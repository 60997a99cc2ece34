"""Read the claims of each paper, and ready their experiments."""

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field

from ...game import MOST_ROUNDS
from .._config import Closed, Count, Entries, demo_config, read_config
from .._errors import blaming, unknown
from .._kinds import build_variants
from . import dynamics, reduction
from ._verdicts import Finding, Verdict

EXPERIMENTS: dict[str, Callable[..., Finding]] = {
    name: getattr(paper, name) for paper in (dynamics, reduction) for name in paper.__all__
}


def _rising(values: list[Any]) -> list[Any]:
    if values != sorted(set(values)):
        raise ValueError(f"each number must be above the one before, got {values}.")
    return values


Rising = Field(min_length=2), AfterValidator(_rising)
Rounds = Annotated[Count, Field(le=MOST_ROUNDS)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Discount = Annotated[float, Field(ge=0, lt=1)]


class Settings(Closed):
    """The arguments of an experiment. Each takes some of them."""

    horizon: Rounds | None = None
    horizons: Annotated[list[Rounds], *Rising] | None = None
    samples: Annotated[list[Count], *Rising] | None = None
    prices: Annotated[list[Positive], *Rising] | None = None
    discounts: Annotated[list[Discount], *Rising] | None = None
    discount: Discount | None = None
    runs: Annotated[Count, Field(ge=2)] | None = None
    cases: Count | None = None
    coins: Count | None = None
    net: Count | None = None
    problems: Entries | None = None
    learners: Entries | None = None
    moves: tuple[Any, Any] | None = None


class Claim(Closed):
    """One entry of the report."""

    name: str
    title: str
    claim: str
    correction: str = ""
    method: str
    expected: Verdict
    experiment: str
    both: Settings = Settings()
    full: Settings = Settings()
    quick: Settings = Settings()


class Paper(Closed):
    """One config file."""

    title: str
    claims: Annotated[list[Claim], Field(min_length=1)]


class Job(NamedTuple):
    paper: str
    claim: Claim
    settings: Settings
    experiment: Callable[[], Finding]


def _job(paper: str, claim: Claim, quick: bool, folder: Path) -> Job:
    if claim.experiment not in EXPERIMENTS:
        raise ValueError(unknown("experiment", claim.experiment, EXPERIMENTS))
    sized = claim.quick if quick else claim.full
    given = {key: value for part in (claim.both, sized) for key, value in part if value is not None}
    experiment, arguments = EXPERIMENTS[claim.experiment], dict(given)
    inspect.signature(experiment).bind(**given)
    for role in ("problem", "learner"):
        if entries := given.get(f"{role}s"):
            arguments[f"{role}s"] = {v.name: v.built for v in build_variants(role, entries, folder)}
    return Job(paper, claim, Settings(**given), functools.partial(experiment, **arguments))


def read_jobs(folder: Path, *, quick: bool, only: Sequence[str]) -> list[Job]:
    """The claims of each TOML file in `folder`, or those that `only` names."""
    if not (files := sorted(folder.glob("*.toml"))):
        raise FileNotFoundError(f"there is no TOML file in {folder}.")
    claims: dict[str, tuple[str, Claim]] = {}
    for paper in (read_config(file, Paper) for file in files):
        for claim in paper.claims:
            if claim.name in claims:
                raise ValueError(f"two claims are named {claim.name!r}.")
            claims[claim.name] = paper.title, claim
    for name in only:
        if name not in claims:
            raise ValueError(unknown("claim", name, claims))
    jobs = []
    for name, (title, claim) in claims.items():
        if name in only or not only:
            with blaming(f"claim {name!r}", folder):
                jobs.append(_job(title, claim, quick, folder))
    return jobs


def bundled_configs() -> Path:
    return demo_config().parent / "reproduce"
