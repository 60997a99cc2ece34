"""Read the config of `olwd mdp`, or make one from a Gymnasium name."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import pydantic
from pydantic import Field

from .._config import Closed, Count, Entry, read_config, validated

MOST_SEEDS = 10_000
GYMNASIUM_DISCOUNT = 0.99

Method = Literal["sweeps", "pairs", "paper", "q_learning", "plug_in"]


class MDPConfig(Closed):
    """Every method and every learner meets every MDP, at each seed."""

    title: str = "Learning from samples"
    description: str = ""
    discount: Annotated[float, Field(strict=True)] | None = None
    """For the MDPs that do not give their own."""
    samples: Count = 1_000_000
    seeds: Annotated[Count, Field(le=MOST_SEEDS)] = 4
    mdps: Annotated[list[Entry], Field(min_length=1)]
    methods: list[Method] = Field(list(get_args(Method)))
    learners: list[Entry] = Field([])

    @pydantic.model_validator(mode="before")
    @classmethod
    def _in_double_brackets(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(data.get("mdps"), dict):
            raise ValueError("begin each MDP with [[mdps]], in double brackets.")
        return data

    @pydantic.model_validator(mode="after")
    def _something_to_run(self) -> "MDPConfig":
        if not self.methods and not self.learners:
            raise ValueError("there is nothing to run: `methods` and `learners` are both empty.")
        return self


def read_source(source: str | os.PathLike[str], **options: Any) -> tuple[MDPConfig, Path]:
    """The config with the `options` that are not None, and the folder that its paths start from."""
    path, given = Path(source), {key: value for key, value in options.items() if value is not None}
    if path.exists() or path.suffix.lower() == ".toml":
        config = read_config(path, MDPConfig, **given)
    else:
        entry = {"kind": "gymnasium", "label": str(source), "env": str(source)}
        data = {"title": str(source), "discount": GYMNASIUM_DISCOUNT, "mdps": [entry]}
        config = validated(MDPConfig, data | given, f"{source}: ")
    if "discount" in given:
        for mdp in config.mdps:
            (mdp.model_extra or {}).pop("discount", None)
    return config, path.resolve().parent
