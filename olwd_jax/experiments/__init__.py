"""Run sweeps and configs, store their results and report on them."""

from ._analyze import Analysis, analyze_config
from ._catalogue import catalogue, write_starter
from ._config import demo_config
from ._rates import fit_rates
from ._results import Results, load_results
from ._run import check_config, merge_shards, rebuild_report, run_config
from ._sweep import sweep
from ._variants import vary
from .scoreboards import scoreboard

__all__ = [
    "Analysis",
    "Results",
    "analyze_config",
    "catalogue",
    "check_config",
    "demo_config",
    "fit_rates",
    "load_results",
    "merge_shards",
    "rebuild_report",
    "run_config",
    "scoreboard",
    "sweep",
    "vary",
    "write_starter",
]
