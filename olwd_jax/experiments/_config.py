"""Read and check a TOML config."""

import math
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

import pydantic
from pydantic import ConfigDict, Field

from ..game import MOST_ROUNDS
from ._errors import explain, unknown

MOST_RUNS = 1_000_000
MOST_CURVE_ROWS = 10_000_000
# A run is scored from an array of its losses at every checkpoint and round.
MOST_SCORED_ROUNDS = 200_000_000
MOST_BYTES = 16 << 20

Count = Annotated[int, Field(gt=0, strict=True)]


class Closed(pydantic.BaseModel):
    """A table of a config that refuses any key which it does not know."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _no_other_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return data


class Entry(pydantic.BaseModel):
    """A problem, a learner or an adversary. Its other keys are its constructor's arguments."""

    model_config = ConfigDict(extra="allow")
    kind: str
    label: str | None = None
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}

    @property
    def name(self) -> str:
        """The label, or else the kind, for which a factory has its function's name."""
        factory = (self.model_extra or {}).get("factory") if self.kind == "python" else None
        return self.label or (factory.rpartition(":")[2] if isinstance(factory, str) else self.kind)


class Plots(Closed):
    """Asks for plots of the first state and the first input of a linear problem, and names them."""

    round: str = "Round"
    state: str = "State"
    input: str = "Input"
    window: tuple[pydantic.NonNegativeInt, Count] = (0, 200)
    """The rounds that are shown one by one."""


Entries = Annotated[list[Entry], Field(min_length=1)]


class Settings(Closed):
    """All that a sweep has besides its problems, learners and adversaries."""

    title: str = "Policy regret"
    description: str = ""
    horizons: Annotated[list[Annotated[Count, Field(le=MOST_ROUNDS)]], Field(min_length=1)]
    seeds: Count = 1
    checkpoints: Annotated[Count, Field(le=1000)] = 10
    restarts: Annotated[Count, Field(le=1000)] | None = None
    plots: Plots | None = None

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.horizons)) < len(self.horizons):
            raise ValueError(f"`horizons` lists a horizon twice: {self.horizons}.")
        if self.plots and not self.plots.window[0] < min(self.plots.window[1], max(self.horizons)):
            raise ValueError("`plots.window` must be [first, last], and begin within the horizon.")
        return self

    def check_size(self, cells: int) -> None:
        """Raise if a sweep of so many cells is past a limit."""
        runs = cells * self.seeds
        for what, count, most in [
            ("runs", runs, MOST_RUNS),
            ("runs × `checkpoints`", runs * self.checkpoints, MOST_CURVE_ROWS),
            ("rounds × `checkpoints`", max(self.horizons) * self.checkpoints, MOST_SCORED_ROUNDS),
        ]:
            if count > most:
                raise ValueError(f"the sweep has {count:,} {what}, and the limit is {most:,}.")


class Config(Settings):
    """Every problem meets every learner and every adversary, at each horizon and seed."""

    problems: Entries
    learners: Entries
    adversaries: Entries

    def entries(self) -> dict[str, list[Entry]]:
        return {"problem": self.problems, "learner": self.learners, "adversary": self.adversaries}

    @pydantic.model_validator(mode="after")
    def _within_limits(self) -> Self:
        counts = (
            sum(math.prod(map(len, entry.sweep.values())) for entry in entries)
            for entries in self.entries().values()
        )
        self.check_size(len(self.horizons) * math.prod(counts))
        return self


class TheoryConfig(Config):
    """The config of `olwd analyze`, which needs no players."""

    learners: list[Entry] = Field([])
    adversaries: list[Entry] = Field([])

    @pydantic.model_validator(mode="after")
    def _someone_to_meet(self) -> Self:
        if self.adversaries and not self.learners:
            raise ValueError("it has `adversaries`, but no `learners` to meet them.")
        return self


def validated[Model: pydantic.BaseModel](
    model: type[Model], data: dict[str, Any], source: str = ""
) -> Model:
    """`data` as a `model`, or an error that names each mistake."""
    try:
        return model.model_validate(data)
    except pydantic.ValidationError as error:
        raise ValueError(source + explain(error)) from None


def read_config[Model: pydantic.BaseModel](
    path: Path, model: type[Model], **overrides: Any
) -> Model:
    """The checked config in `path`, with some keys replaced."""
    if not path.is_file():
        raise FileNotFoundError(f"there is no config file {path}.")
    if (size := path.stat().st_size) > MOST_BYTES:
        raise ValueError(
            f"{path} has {size:,} bytes, and the limit for a config is {MOST_BYTES:,}."
        )
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not valid TOML in UTF-8: {error}") from None
    return validated(model, data | overrides, f"{path}: ")


def demo_config() -> Path:
    """The bundled config. A wheel holds `configs/` inside the package, and a checkout beside it."""
    package = Path(__file__).parents[1]
    inside = package / "configs" / "demo.toml"
    return inside if inside.exists() else package.parent / "configs" / "demo.toml"
