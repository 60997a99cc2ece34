"""Trace files as people save them give the right numbers, or an error that names the cause."""

import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, strategies as st

from olwd_jax.adversaries import Trace
from olwd_jax.adversaries._table_file import read_columns

NAMES = ["air temp", "wind"]
VALUES = [[-1.5, 1200.25], [2.0, 3.0]]
CLEAN = "air temp,wind\n-1.5,1200.25\n2,3\n"


@pytest.fixture
def read(tmp_path):
    def read(text, names=NAMES, decimal=None):
        path = tmp_path / "trace.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_columns(path, names, decimal).tolist()

    return read


SAME = {
    "clean": CLEAN,
    "excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "savetxt": "# air_temp wind\n-1.5e+00 1.20025e+03\n2.0e+00 3.0e+00\n",
    "aligned": "The air_temp and the wind\nair_temp     wind\n   -1.5  1200.25\n      2  3 \n",
    "german": "sep=;\nair temp;wind\n-1,5;1.200,25\n2;3\n",
    "french": "air temp;wind\n−1,5;1\u202f200,25\n2;3\n",
    "grouped": '"air temp","wind"\n"-1.5","1,200.25"\n2,3',
    "case and order": "WIND,when, Air-Temp \n1200.25,noon,-1.5\n3,night,2\n",
    "empty rows": "\nair temp,wind,\n,,\n-1.5,1200.25,\n\n2,3,\n,,\n",
    "title": '723170,"GREENSBORO, NC",-5.0\n\n' + CLEAN,
    "title with the names": "Columns,air temp,wind\n" + CLEAN,
    "totals": "day,air temp,wind\n1,-1.5,1200.25\n2,2,3\nTotal,0.5,1203.25\nMean,0.25,601.6\n",
    "category": "kind,air temp,wind\nmean,-1.5,1200.25\nmax,2,3\n",
    "note of two lines": 'air temp,wind,note\n-1.5,1200.25,"cold,\nwet, dark, long"\n2,3\n',
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_every_spelling_gives_the_same_numbers(read, text):
    assert read(text) == VALUES


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        ("x\n1,5\n2\n", None, [1.5, 2]),
        ("X\nt,x\n0,5\n1,6\n", None, [5, 6]),
        ("t,x\n0,1.234\n", None, [1.234]),
        ("t;x\n0;1,234\n1;0,500\n", None, [1.234, 0.5]),
        ("t;x\n0;1.234\n1;1.234.567\n", None, [1234, 1234567]),
        ("t;x\n0;1 234,567\n", None, [1234.567]),
        ("t;x\n0;1,234\n", ",", [1.234]),
        ("t;x\n0;1,234\n", ".", [1234]),
        ("X,x\n1,2\n", None, [2]),
        ("x\n1\n-1\n1\n1\n-1\n1\n", None, [1, -1, 1, 1, -1, 1]),
    ],
)
def test_one_column(read, text, decimal, expected):
    assert read(text, ["x"], decimal) == [[value] for value in expected]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("air temp;wind\n1,234;2\n", r"line 2, column 'air temp'.*'1,234'.*`decimal`"),
        ("air temp;wind\n1;2.345\n", r"line 2, column 'wind'.*`decimal`"),
        ("air temp;wind\n1,5;2.5\n", r"line 2, column 'wind': '2.5' is not a number"),
        ("title\n\n" + CLEAN + "\n4,\n", "line 7, column 'wind': empty cell"),
        (CLEAN + "nan,1\n", "line 4, column 'air temp': 'nan' is not a number"),
        (CLEAN + "1_000,1\n", "'1_000' is not a number"),
        ("air temp,wind\n°C,m/s\n1,2\n", "line 2.*units"),
        ("air temp,wind\n1,5,2,5\n", "line 2: 4 cells under 2 column names"),
        ("air_temp wind gust\n1 2 3\n1 3\n", "line 3: 2 cells under 3 column names"),
        ('air temp,wind,note\n1,2,"5 inch\n3,4,ok\n', "line 2: a quotation mark"),
        ("day,air temp,wind\n1,1,2\nSubtotal,1,2\n2,3,4\n", "line 3: a summary"),
        ("air temp,wind\n" + "1,2\n" * 6 + "6,12\n", "line 8: this row is the sum"),
        ("air temp,wind,wind\n1,2,3\n", "more than one column is named 'wind'"),
        ("air temp,wnd\n1,2\n", r"no column 'wind'.*\['wnd'\]"),
        ("air temp,wind\n", "no rows"),
        ("", "no header"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        pytest.param("1," * 60_000, "a line of over", id="one long line"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@given(
    st.lists(st.tuples(*[st.floats(-1e30, 1e30)] * 2), min_size=1, max_size=5),
    st.sampled_from([",.", ";,", "\t.", "\t,", " ."]),
)
def test_floats_come_back_exactly(tmp_path_factory, rows, style):
    path, (separator, mark) = tmp_path_factory.mktemp("trace") / "t.csv", style
    lines = (separator.join(f"{x:.17e}".replace(".", mark) for x in row) for row in rows)
    path.write_text("\n".join([f"a{separator}b", *lines]))
    np.testing.assert_array_equal(read_columns(path, ["a", "b"], None), rows)


def test_the_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr("olwd_jax.adversaries._trace.MOST_BYTES", 1000)
    (path := tmp_path / "trace.csv").write_text(CLEAN.ljust(1000, "\n"))
    assert Trace(path, NAMES).moves.tolist() == VALUES
    path.write_text(CLEAN.ljust(1001, "\n"))
    with pytest.raises(ValueError, match="the limit for a trace is 1,000"):
        Trace(path, NAMES)
    monkeypatch.setattr("olwd_jax.adversaries._array_file.MOST_NUMBERS", 5000)
    np.savez_compressed(tmp_path / "a.npz", wind=np.zeros(10_000))
    pq.write_table(pa.table({"wind": np.zeros(10_000)}), tmp_path / "a.parquet")
    for name in ("a.npz", "a.parquet"):
        with pytest.raises(ValueError, match="numbers to read, and the limit is 5,000"):
            Trace(tmp_path / name, "wind")


def test_memory_is_that_of_the_numbers(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("a,b\n" + "1.5,2.5\n" * 20_000)
    tracemalloc.start()
    table = read_columns(path, ["a", "b"], None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.shape == (20_000, 2)
    assert peak < 3 * table.nbytes


def test_trace_holds_the_columns_in_the_order_asked(tmp_path):
    path = tmp_path / "trace.csv"
    path.write_text(CLEAN)
    assert Trace(path, ["wind", "air temp"]).moves.tolist() == [[1200.25, -1.5], [3, 2]]
    assert Trace(str(path), "wind").moves.tolist() == [[1200.25], [3]]
    path.write_text(CLEAN + "1e999,1\n")
    with pytest.raises(ValueError, match="round 2"):
        Trace(path, NAMES)


def saved(folder, suffix, **columns):
    path = folder / f"trace{suffix}"
    if suffix == ".csv":
        rows = [columns, *zip(*columns.values(), strict=True)]
        path.write_text("\n".join(",".join(map(str, row)).replace("nan", "") for row in rows))
    elif suffix == ".parquet":
        pq.write_table(
            pa.table({k: pa.array(v, from_pandas=True) for k, v in columns.items()}), path
        )
    elif suffix == ".npz":
        np.savez(path, **columns)
    else:
        np.save(path, np.rec.fromarrays(list(columns.values()), names=list(columns)))
    return path


SUFFIXES = [".csv", ".parquet", ".npz", ".npy"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_gives_the_same_numbers(tmp_path, suffix):
    path = saved(tmp_path, suffix, day=["a", "b"], WIND=[1200.25, 3], Air_Temp=[-1.5, 2])
    assert Trace(path, NAMES).moves.tolist() == VALUES
    with pytest.raises(ValueError, match=r"no column 'Air_Tmp'.*'Air_Temp'"):
        Trace(path, "Air_Tmp")
    with pytest.raises(ValueError, match=rf"trace{suffix}.*column 'day'"):
        Trace(path, "day")
    with pytest.raises(ValueError, match="`columns` must"):
        Trace(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_gap_is_an_error_unless_it_is_filled(tmp_path, suffix):
    path = saved(tmp_path, suffix, t=range(6), x=[np.nan, 1, np.nan, np.nan, 7, np.nan])
    with pytest.raises(ValueError, match=rf"trace{suffix}, (line 2|row 1), column 'x'.*`fill`"):
        Trace(path, "x")
    ways = {"previous": [1, 1, 1, 1, 7, 7], "linear": [1, 1, 3, 5, 7, 7], 0: [0, 1, 0, 0, 7, 0]}
    for fill, expected in ways.items():
        assert Trace(path, "x", fill=fill).moves.ravel().tolist() == expected


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("h,m/s\n1,2", "line 2"), ("1,2\n2,3 m/s", "line 3"), ("1,\n2,n/a", "no number at all")],
)
def test_filling_hides_neither_units_nor_a_misread_number(tmp_path, rows, cause):
    (path := tmp_path / "trace.csv").write_text(f"t,x\n{rows}")
    with pytest.raises(ValueError, match=cause):
        Trace(path, "x", fill=0)


def test_a_plain_array_has_numbered_columns_and_no_pickle_is_loaded(tmp_path):
    np.save(path := tmp_path / "trace.npy", VALUES)
    assert Trace(path).moves.tolist() == VALUES
    assert Trace(path, [1]).moves.tolist() == [[1200.25], [3]]
    with pytest.raises(ValueError, match="no column names"):
        Trace(path, "wind")
    np.save(path, np.array([{}, {}]))
    np.savez(tmp_path / "trace.npz", x=np.array([{}, {}]))
    (tmp_path / "trace.parquet").write_text(CLEAN)
    for suffix in SUFFIXES[1:]:
        with pytest.raises(ValueError, match=f"not a {suffix} file of numbers"):
            Trace(tmp_path / f"trace{suffix}", "x")


def test_the_quick_reader_gives_what_the_careful_one_gives(tmp_path, monkeypatch):
    random, path = np.random.default_rng(0), tmp_path / "trace.csv"
    cells = ["1", "-2.5", " 3e2 ", ".5", "1.", "1.234", "+7"] * 12
    cells += ["", " ", "1 200", "1,5", "2024-01-01T00:00Z", "e", "-", "1e", "1.2.3", "1;2", "\t"]

    def read():
        try:
            return Trace(path, ["c", "a"]).moves.tolist()
        except ValueError as error:
            return str(error)

    outcomes = set()
    for separator in [",", ";", "\t"] * 150:
        rows = [random.choice(cells, random.choice([3] * 20 + [0, 2, 4])) for _ in range(3)]
        path.write_text("\n".join(separator.join(row) for row in ["abc", *rows]))
        quick = read()
        with monkeypatch.context() as patch:
            patch.setattr("olwd_jax.adversaries._table_file._read_plain", lambda *_: None)
            assert quick == read(), path.read_text()
        outcomes.add(type(quick))
    assert outcomes == {list, str}
