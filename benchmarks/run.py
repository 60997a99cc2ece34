"""Time the library beside its baselines, and print Markdown tables.

Each job runs in a process of its own, on one core and then on all. Pinning needs Linux. Some
sections, and all jobs on an accelerator, run only unpinned.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile

import numpy as np
from jobs import commands, engine, games, learners, mdps, objects, searches, set_ups, theory
from race import measure

SECTIONS = {
    module.__name__.removeprefix("jobs."): module
    for module in (engine, games, theory, searches, mdps, objects, learners, set_ups, commands)
}


UNPINNED = ("games", "objects", "learners", "set_ups", "commands")
NEEDS_EXTRA = 3


def child(*arguments, cores):
    command, own = [sys.executable, *map(str, arguments)], os.sched_getaffinity(0)
    with tempfile.TemporaryDirectory() as cache:  # So that compiling starts cold.
        os.sched_setaffinity(0, cores)  # The child inherits it.
        try:
            environment = os.environ | {"XDG_CACHE_HOME": cache}
            return subprocess.check_output(command, env=environment, text=True)
        finally:
            os.sched_setaffinity(0, own)


def as_time(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def score(job, found):
    if found["baseline"] is None:
        return "missed" if job.most and found["ours"] > job.most else ""
    ratio = found["baseline"] / found["ours"]
    missed = 1 / ratio > job.most if job.most else ratio < (job.least or 0)
    shown = 1 / ratio if job.most else ratio
    return f"{shown:{'.2g' if shown < 1 else '.1f'}}{' (missed)' * missed}"


def row(job, found, places):
    unit = " s" if found[0]["baseline"] is None else ""
    target = f"≤ {job.most}{unit}" if job.most else job.least or ""
    ratios, times = [score(job, each) for each in found], [as_time(each["ours"]) for each in found]
    peak = max(each["peak"] for each in found)
    blanks, costs = (
        [""] * (places - len(found)),
        [f"{found[-1]['compile']:.1f} s", f"{peak:.1f} GB"],
    )
    return [job.name, target, *ratios, *blanks, *times, *blanks, *costs]


def show(cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words", nargs="*", help="Keep the sections or jobs that hold one of these."
    )
    parser.add_argument("--seed", type=int, default=0, help="Draws the shapes of the fresh jobs.")
    parser.add_argument("--job", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    jobs = {
        name: module.jobs(np.random.default_rng(options.seed)) for name, module in SECTIONS.items()
    }
    if options.job:
        try:
            return print(json.dumps(measure(jobs[options.job[0]][int(options.job[1])])))
        except ImportError:
            return NEEDS_EXTRA
    cores = os.sched_getaffinity(0)
    device = child("-c", "import jax; print(jax.devices()[0].device_kind)", cores=cores)
    on_cpu, failures = device.strip() == "cpu", 0
    for section, listed in jobs.items():
        places = {"one core": {min(cores)}} if on_cpu and section not in UNPINNED else {}
        every = "one core" if len(cores) == 1 else f"{len(cores)} cores"
        places[every if on_cpu else device.strip()] = cores
        names = enumerate(f"{section} {job.name}" for job in listed)
        chosen = [i for i, name in names if any(word in name for word in options.words or [""])]
        header = [f"{what}, {place}" for what in ("Ratio", "Ours") for place in places]
        if chosen:
            print(f"\n{section}\n")
            show(["Work", "Target", *header, "Compiling", "Peak"])
            show(["---"] * (len(header) + 4))
        for index in chosen:
            arguments = __file__, "--seed", options.seed, "--job", section, index
            try:
                used = list(places.values())[: 1 if listed[index].one_core else None]
                found = [json.loads(child(*arguments, cores=each)) for each in used]
                show(row(listed[index], found, len(places)))
            except subprocess.CalledProcessError as error:
                missing = error.returncode == NEEDS_EXTRA
                failures += not missing
                show([listed[index].name, "needs an extra" if missing else "failed"])
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
