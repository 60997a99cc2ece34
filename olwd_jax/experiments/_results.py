"""The stored tables: their columns, their format version, and reading them back."""

import collections
import contextlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ._rows import CURVE, PATHS, RUN

FORMAT_VERSION = 1

_TAKEN = ("problem", "learner", "adversary", "horizon", "cell", "seed", "comparator_class")


class Results(NamedTuple):
    """What `olwd run` stores."""

    results: pa.Table
    """One row for each run."""
    curves: pa.Table
    """One row for each run and checkpoint."""
    paths: pa.Table | None = None
    """If the config asks for `plots`, one row for each cell that has them."""

    @property
    def metadata(self) -> dict[str, Any]:
        """The format version, the config, the library versions, the device and the dtype."""
        stored = self.results.schema.metadata
        return json.loads(stored[b"olwd"]) | {"format_version": int(stored[b"format_version"])}


def coordinates(about: dict[str, Any], cells: np.ndarray) -> dict[str, np.ndarray]:
    """The index of each cell's variant in each role, and its horizon."""
    variants, horizons = about["variants"], np.sort(about["config"]["horizons"])
    *indices, length = np.unravel_index(cells, (*map(len, variants.values()), len(horizons)))
    return dict(zip(variants, indices, strict=True)) | {"horizon": horizons[length]}


def _setting_column(values: list[Any]) -> pa.Array:
    kinds = {type(value) for value in values if value is not None}
    if kinds <= {int, float} or kinds in ({str}, {bool}):
        with contextlib.suppress(pa.ArrowInvalid, OverflowError):  # An integer may not fit.
            return pa.array(values)
    return pa.array([None if value is None else json.dumps(value, default=str) for value in values])


def _cell_columns(about: dict[str, Any], cells: np.ndarray) -> dict[str, Any]:
    """A setting's name gets its role in front only if it would clash."""
    variants, at = about["variants"], coordinates(about, cells)
    roles = _TAKEN[:3]
    columns = {r: pa.array([entry["label"] for entry in variants[r]]).take(at[r]) for r in roles}
    swept = dict.fromkeys(
        (r, key) for r in roles for entry in variants[r] for key in entry["swept"]
    )
    taken = collections.Counter([*_TAKEN, *RUN, *CURVE, *PATHS, *(key for _, key in swept)])
    for role, key in swept:
        values = _setting_column([entry["swept"].get(key) for entry in variants[role]])
        columns[key if taken[key] == 1 else f"{role}.{key}"] = values.take(at[role])
    return columns | {"horizon": at["horizon"], "cell": cells}


def metadata_of(about: dict[str, Any]) -> dict[str, str]:
    """What each table holds in its Parquet metadata."""
    return {"format_version": str(FORMAT_VERSION), "olwd": json.dumps(about)}


def tabulate(about: dict[str, Any], rows: pa.Table, places: np.ndarray) -> Results:
    """The tables of the runs that have a place in `rows`. `places` has axes `[cell, seed]`."""
    cells, seeds = np.nonzero(places >= 0)
    rows = rows.take(places[cells, seeds]).combine_chunks()
    devices = sorted(filter(None, pc.unique(rows["device"]).to_pylist()))
    about = about | {"device": ", ".join(devices) or about["device"]}
    metadata = metadata_of(about)

    def table(runs: Any, columns: dict[str, Any]) -> pa.Table:
        leading = _cell_columns(about, cells[runs]) | {"seed": seeds[runs]}
        return pa.table(leading | columns, metadata=metadata)

    classes = pa.array([problem["policies"] for problem in about["variants"]["problem"]])
    results = {name: rows[name] for name in RUN}
    results["comparator_class"] = classes.take(coordinates(about, cells)["problem"])
    points = pc.list_parent_indices(rows["curve.round"]).to_numpy()
    curves = {name: pc.list_flatten(rows[f"curve.{name}"]) for name in CURVE}
    plotted = np.flatnonzero(pc.is_valid(rows[PATHS[0]]).to_numpy())
    return Results(
        table(slice(None), results),
        table(points, curves | {"status": rows["status"].take(points)}),
        table(plotted, {n: rows[n].take(plotted) for n in PATHS}) if len(plotted) else None,
    )


def write_results(results: Results, folder: Path) -> None:
    """Write each table under its field's name."""
    for name, table in results._asdict().items():
        if table is not None:
            with (folder / f"{name}.parquet").open("wb") as file:
                pq.write_table(table, file)


def _read(path: Path) -> pa.Table:
    if not path.is_file():
        raise FileNotFoundError(f"there is no {path}. Has the sweep finished, or been merged?")
    with path.open("rb") as file:
        table = pq.read_table(file)
    version = (table.schema.metadata or {}).get(b"format_version", b"")
    if not version.isdigit():
        raise ValueError(f"{path} has no format version, so `olwd` did not write it.")
    if int(version) > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format {int(version)}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade olwd_jax."
        )
    return table


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Read the tables that `olwd run` wrote to `folder`."""
    results, curves, paths = (Path(folder, f"{name}.parquet") for name in Results._fields)
    return Results(_read(results), _read(curves), _read(paths) if paths.exists() else None)
