"""Put files in a folder so that no stop, full disk or second command can spoil or lose any."""

import contextlib
import datetime
import filecmp
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import filelock

# The files that belong together, and so leave together when other results arrive.
_TABLES = ("results.parquet", "curves.parquet", "paths.parquet", "theory.parquet")
_SEARCH = ("found.npz", "search.json")
_REPORT = ("report.html", "ranking.csv", "ranking.tex", "rates.csv", "figures")


def check_writable(out: Path) -> None:
    """Make the folder, so that one which cannot be written fails before any work is done."""
    for folder in (*out.parents, out, out / "previous", out / "parts"):
        if folder.exists() and not folder.is_dir():
            raise NotADirectoryError(f"the results need {folder} as a folder, but it is a file.")
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextlib.contextmanager
def atomically(path: Path) -> Iterator[BinaryIO]:
    """A file that gets its name once it is whole and on the disk."""
    path.parent.mkdir(exist_ok=True)
    scratch = path.with_name(f".unfinished-{uuid.uuid4().hex}")
    try:
        with scratch.open("wb") as file:
            yield file
        _sync(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def _same(new: Path, old: Path) -> bool:
    if new.is_dir() and old.is_dir():
        names = os.listdir(new)
        return set(names) == set(os.listdir(old)) and all(_same(new / n, old / n) for n in names)
    return new.is_file() and old.is_file() and filecmp.cmp(new, old, shallow=False)


@contextlib.contextmanager
def locked(out: Path) -> Iterator[None]:
    """Wait for any other command that is putting files in `out`. A dead one holds no lock."""
    with filelock.FileLock(out / ".lock", is_singleton=True):
        yield


@contextlib.contextmanager
def staging(out: Path, *, anew: bool) -> Iterator[Path]:
    """A scratch folder whose files move to `out` once they are whole.

    Whatever they would replace first moves to a folder under `out/previous`, unless it is the same.
    If they begin `anew` and differ, so do the other files of the earlier results.
    """
    with locked(out):
        shutil.rmtree(scratch := out / ".unfinished", ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
            names = sorted(os.listdir(scratch))
            for file in filter(Path.is_file, scratch.rglob("*")):
                _sync(file)
            changed = [name for name in names if not _same(scratch / name, out / name)]
            if anew and any((out / name).exists() for name in changed):
                changed, names = names, [*names, *_TABLES, *_SEARCH, *_REPORT]
            else:
                names = changed
            if earlier := [name for name in dict.fromkeys(names) if (out / name).exists()]:
                folder = out / "previous" / datetime.datetime.now().strftime("%Y-%m-%d-%H%M%S.%f")
                folder.mkdir(parents=True)
                for name in earlier:
                    (out / name).rename(folder / name)
            for name in changed:
                (scratch / name).rename(out / name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
