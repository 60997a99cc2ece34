"""The `olwd` command. It imports the library only when there is work to do."""

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from .experiments import Results

BAD_INPUT, FLAGGED_RUNS, UNEXPECTED_VERDICT, INTERRUPTED = 1, 3, 4, 130

app = typer.Typer(
    help="Online learning with dynamics: measure the policy regret of learners.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

ConfigFile = Annotated[Path, typer.Argument(help="A TOML file.")]
Out = Annotated[Path, typer.Option(help="The folder for the tables and the report.")]
Memory = Annotated[float, typer.Option(help="The budget of one batch, in GB.")]


@contextlib.contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, KeyboardInterrupt) as error:
        stopped = isinstance(error, KeyboardInterrupt)
        typer.echo("Stopped." if stopped else f"Error: {error}", err=True)
        for note in getattr(error, "__notes__", []):
            typer.echo(note, err=True)
        raise typer.Exit(INTERRUPTED if stopped else BAD_INPUT) from None


def _carry_out(work: Callable[[], "Results | None"]) -> None:
    with _without_traceback():
        results = work()
    statuses = [] if results is None else results.results["status"].to_pylist()
    if flagged := sum(status != "ok" for status in statuses):
        typer.echo(f"{flagged} of {len(statuses)} runs are flagged: see `status`.", err=True)
        raise typer.Exit(FLAGGED_RUNS)


def _as_shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise ValueError(f"--shard must be I/N, such as 1/4, got {text!r}.")
    return int(match[1]), int(match[2])


@app.command()
def init(config: ConfigFile = Path("sweep.toml")) -> None:
    """Write a commented config to start from."""
    from .experiments import write_starter

    with _without_traceback():
        write_starter(config)
    typer.echo(f"Wrote {config}")


@app.command("list")
def list_kinds(
    topic: Annotated[str | None, typer.Argument(help="A role such as learners, or a kind.")] = None,
) -> None:
    """Show every kind that a config can name, with its settings."""
    from .experiments import catalogue

    with _without_traceback():
        typer.echo("\n".join(catalogue(topic)))


@app.command()
def check(config: ConfigFile, memory: Memory = 1.0) -> None:
    """Check a config and its files, and count its runs and compilations."""
    from .experiments import check_config

    with _without_traceback():
        for name, count in check_config(config, memory=memory).items():
            typer.echo(f"{name}: {count:,}")


@app.command()
def run(
    config: ConfigFile,
    out: Out,
    workers: Annotated[int | None, typer.Option(help="Start this many local processes.")] = None,
    cluster: Annotated[str | None, typer.Option(help="A dask scheduler's address.")] = None,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Do one share of N.")] = None,
    memory: Memory = 1.0,
) -> None:
    """Run a sweep. Runs that the folder already holds are not repeated."""
    from .experiments import run_config

    _carry_out(
        lambda: run_config(
            config, out, workers=workers, cluster=cluster, shard=_as_shard(shard), memory=memory
        )
    )


@app.command()
def merge(
    shards: Annotated[list[Path], typer.Argument(help="The folders that the shards wrote.")],
    out: Out,
) -> None:
    """Join the shards of a sweep, and write its tables and report."""
    from .experiments import merge_shards

    _carry_out(lambda: merge_shards(shards, out))


@app.command()
def report(folder: Annotated[Path, typer.Argument(help="The folder of a finished sweep.")]) -> None:
    """Write a sweep's report again from its tables."""
    from .experiments import rebuild_report

    with _without_traceback():
        rebuild_report(folder)
    typer.echo(f"Wrote {folder / 'report.html'}")


@app.command()
def analyze(
    config: ConfigFile,
    out: Out,
    search: Annotated[bool, typer.Option(help="Search where no exact method fits.")] = True,
) -> None:
    """Run a config, and set its regrets beside minimax values, complexities and bounds."""
    from .experiments import analyze_config

    _carry_out(lambda: analyze_config(config, out, search=search).regrets)


@app.command()
def search(config: ConfigFile, out: Out) -> None:
    """Search by gradient for a policy, a learner's settings or the worst adversary."""
    from .experiments.searches import search_config

    with _without_traceback():
        search_config(config, out)


@app.command()
def demo(out: Out) -> None:
    """Heat and cool a house through a year of real weather, with four controllers."""
    from .experiments import demo_config

    run(demo_config(), out)


@app.command()
def mdp(
    source: Annotated[str, typer.Argument(help="A TOML file, or a Gymnasium name.")],
    out: Out,
    discount: Annotated[float | None, typer.Option(help="Replaces the config's.")] = None,
    samples: Annotated[int | None, typer.Option(help="Replaces the config's.")] = None,
    seeds: Annotated[int | None, typer.Option(help="Replaces the config's.")] = None,
) -> None:
    """Learn an MDP from samples by the reduction and by baselines, and report the gaps."""
    from .experiments.mdps import run_mdp

    with _without_traceback():
        run_mdp(source, out, discount=discount, samples=samples, seeds=seeds)


@app.command()
def reproduce(
    out: Out,
    quick: Annotated[bool, typer.Option("--quick", help="Use fewer and smaller games.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Test this claim. May be repeated.")
    ] = None,
    configs: Annotated[Path | None, typer.Option(help="A folder of your own claims.")] = None,
) -> None:
    """Test each result of the two papers, and fail if a verdict is not the expected one."""
    from .experiments.reproduce import reproduce

    with _without_traceback():
        results = reproduce(out, quick=quick, only=only or (), configs=configs)
    if names := [result.name for result in results if result.surprising]:
        typer.echo(f"These verdicts are not the expected ones: {', '.join(names)}.", err=True)
        raise typer.Exit(UNEXPECTED_VERDICT)
