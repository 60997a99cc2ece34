"""Each command from start to end. Its first run fills the compilation cache."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from race import Job, Race

CONFIGS = Path(__file__).parents[2] / "configs"
SWEEP = tempfile.TemporaryDirectory()


def olwd(line, out):
    words = [word.replace("OUT", out) for word in line.split()]
    command = [sys.executable, "-m", "olwd_jax", *words]
    subprocess.run(command, cwd=CONFIGS, check=True, capture_output=True)


def command(line):
    if "SWEEP" in line:
        olwd("run starter.toml --out OUT" + " --shard 1/1" * ("merge" in line), SWEEP.name)

    def run():
        with tempfile.TemporaryDirectory() as out:
            olwd(line.replace("SWEEP", SWEEP.name), out)

    return Race(run)


def jobs(random):
    limits = {
        "--help": 0.3,
        "init OUT/sweep.toml": None,
        "list": None,
        "check starter.toml": None,
        "demo --out OUT": 15,
        "run starter.toml --out OUT": None,
        "merge SWEEP --out OUT": None,
        "report SWEEP": None,
        "analyze switching_cost.toml --out OUT": None,
        "search search_policy.toml --out OUT": None,
        "mdp FrozenLake-v1 --out OUT": None,
        "reproduce --quick --out OUT": 300,
    }
    return [
        Job(f"`olwd {line.removesuffix(' --out OUT')}`", partial(command, line), most=most)
        for line, most in limits.items()
    ]
