"""What each output format holds, as other programs read it."""

import csv
import io
import itertools
import json
import math
import random
import re

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from harness import query, run


def write(text, *options, binary=False):
    done = run("--catalog", "catalog.json", *options, text, binary=binary)
    assert done.returncode == 0, done.stderr
    return done.stdout


def read_back(path):
    if path.suffix == ".parquet":
        return pq.read_table(path, page_checksum_verification=True)
    table = (pa.ipc.open_file if path.suffix == ".arrow" else pa.ipc.open_stream)(path).read_all()
    table.validate(full=True)
    return table


# ---- Text

SAMPLE = 'ROW s = "a,\\"b\\"\\n", e = "", n = null, m = ["x", "y"], d = 1.5, t = "2024-05-01"::date'


@pytest.mark.parametrize(
    "name, expected",
    [
        ("csv", 's,e,n,m,d,t\n"a,""b""\n","",,"[""x"",""y""]",1.5,2024-05-01T00:00:00.000Z\n'),
        (
            "tsv",
            's\te\tn\tm\td\tt\n"a,""b""\n"\t""\t\t"[""x"",""y""]"\t1.5\t2024-05-01T00:00:00.000Z\n',
        ),
        (
            "ndjson",
            '{"s":"a,\\"b\\"\\n","e":"","n":null,"m":["x","y"],"d":1.5,'
            '"t":"2024-05-01T00:00:00.000Z"}\n',
        ),
    ],
)
def test_spelling(name, expected):
    assert write(SAMPLE, "--format", name) == expected


def test_no_rows():
    assert write("ROW `a,b` = 1 | LIMIT 0") == '"a,b"\n'
    assert write("ROW a = 1 | LIMIT 0", "--format", "ndjson") == ""
    reply = json.loads(write("ROW a = 1 | LIMIT 0", "--format", "json"))
    assert reply.pop("took") >= 0
    assert reply == {
        "columns": [{"name": "a", "type": "integer"}],
        "values": [],
        "is_partial": False,
    }


def test_no_columns():
    assert query("ROW a = [1, 2] | MV_EXPAND a | DROP a").rows == [[], []]
    assert write("ROW a = 1 | DROP a", "--format", "ndjson") == "{}\n"


def test_no_header():
    assert write("ROW a = 1", "--format-option", "header=false") == "1\n"


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.ndjson"])
@pytest.mark.parametrize("columns", ["s", "n, s"])
def test_null_and_empty_string_read_back_apart(tmp_path, name, columns):
    table = pa.table({"n": range(5), "s": ["a", "", None, 'x,\t"y"\n', None]})
    pq.write_table(table, tmp_path / "in.parquet")
    text = f'FROM "{tmp_path}/in.parquet" | KEEP {columns}'
    write(text, "-o", tmp_path / name)
    assert query(f'FROM "{tmp_path / name}"').rows == query(text).rows


def test_json_stays_valid(tmp_path):
    text = pa.array([b"a\xffb", b"\x00\x1f", "é".encode()]).view(pa.string())
    pq.write_table(pa.table({"s": text, "d": [math.nan, math.inf, -0.0]}), tmp_path / "t.parquet")
    rows = query(f'FROM "{tmp_path}/t.parquet"').rows
    assert rows == [["a\ufffdb", "NaN"], ["\x00\x1f", "Infinity"], ["é", 0.0]]


def test_formulas():
    text = 'ROW a = "=SUM(A1)", b = "-", c = "@ana", d = -1'
    default = run(text)
    assert default.stdout == 'a,b,c,d\n"\'=SUM(A1)",-,@ana,-1\n'
    assert "escape_formulas" in default.stderr
    assert run(text + " | DROP a").stderr == ""
    exact = run(text, "--format-option", "escape_formulas=false")
    assert (exact.stdout, exact.stderr) == ("a,b,c,d\n=SUM(A1),-,@ana,-1\n", "")
    guarded = run(text + " | RENAME d AS `=d`", "--format-option", "escape_formulas=true")
    assert guarded.stdout == 'a,b,c,"\'=d"\n"\'=SUM(A1)",-,"\'@ana",-1\n'


ACTIVE = ["=1+1", "=A1", '=HYPERLINK("http://x","y")', "@SUM(1)", "+1+f (2)", "-2+3+cmd|' /C x'!A0",
          "+'\\\\host\\a.xls'!A1", "\t=A1", "\r=A1", "'=A1", "''=A1"]  # fmt: skip
INERT = [
    "-5",
    "+4930123456",
    "+1 (555) 010-0000",
    "-Xmx2g",
    "@ana thanks!",
    "===",
    "'tis",
    "a=f(1)",
]


@pytest.mark.parametrize("extension", ["csv", "tsv"])
@pytest.mark.parametrize("options", [{}, {"null_value": "none"}])
def test_formulas_stay_text_and_read_back(tmp_path, extension, options):
    texts, path = ACTIVE + INERT, tmp_path / f"t.{extension}"
    pq.write_table(pa.table({"=f()": texts, "n": [-1] * len(texts)}), tmp_path / "t.parquet")
    assert run("-o", path, f'FROM "{tmp_path}/t.parquet"').returncode == 0
    with path.open(newline="") as file:
        cells = [row[0] for row in csv.reader(file, delimiter="," if extension == "csv" else "\t")]
    assert cells == ["'" + text for text in ["=f()", *ACTIVE]] + INERT
    result = query(f'FROM "{path}" WITH {json.dumps({"header_row": True, **options})}')
    assert (result.columns[0][0], result.rows) == ("=f()", [[text, -1] for text in texts])
    raw = query(f'FROM "{path}" WITH {json.dumps({"unescape_formulas": False, **options})}')
    assert [row[0] for row in raw.rows] == cells[1:]


def test_every_mix_of_apostrophes_and_formulas_reads_back(tmp_path):
    texts = ["".join(each) for n in range(1, 6) for each in itertools.product("'=a\t\"", repeat=n)]
    pq.write_table(pa.table({"n": range(len(texts)), "t": texts}), tmp_path / "t.parquet")
    assert run("-o", "t.csv", 'FROM "t.parquet"', cwd=tmp_path).returncode == 0
    with (tmp_path / "t.csv").open(newline="") as file:
        assert not any(re.match(r"\t*=.*a", text) for _, text in csv.reader(file))
    assert query('FROM "t.csv" | KEEP t', cwd=tmp_path).rows == [[text] for text in texts]


def test_no_apostrophe_of_another_programs_file_is_lost_in_silence(tmp_path):
    paired = ["'-alert(1)-'", "'+(select 1,sleep(5))+'", "'='a", "'=A1'"]
    (tmp_path / "a.csv").write_text("n,t\n" + "".join(f'1,"{text}"\n' for text in paired))
    result = query('FROM "a.csv" | KEEP t', cwd=tmp_path)
    assert (result.rows, result.warnings) == ([[text] for text in paired], [])
    (tmp_path / "b.csv").write_text('n,t\n1,"\'=0--"\n')
    assert "unescape_formulas" in query('FROM "b.csv"', cwd=tmp_path).warnings[0]


def test_table():
    text = 'ROW s = ["日本語", "e\u0301\x1b[2J\\n"], n = 12, m = [1, 2], z = null | MV_EXPAND s'
    assert write(text, "--format", "table").splitlines() == [
        "s          │       n │       m │ z",
        "keyword    │ integer │ integer │ null",
        "───────────┼─────────┼─────────┼─────",
        "日本語     │      12 │  [1, 2] │ null",
        "e\u0301\\x1b[2J\\n │      12 │  [1, 2] │ null",
        "(2 rows)",
    ]


@pytest.mark.parametrize("rows", [5, 6, 4097, 20_000])
def test_table_shows_both_ends(tmp_path, rows):
    pq.write_table(pa.table({"n": range(rows)}), tmp_path / "t.parquet", row_group_size=5000)
    text = write(
        f'FROM "{tmp_path}/t.parquet"', "--format", "table", "--format-option", "max_rows=5"
    )
    *lines, footer = text.splitlines()[3:]
    assert [int(line) for line in lines if "·" not in line] == [0, 1, 2, rows - 2, rows - 1]
    assert footer == (
        "(5 rows)" if rows == 5 else f"({rows} rows; the first 3 and the last 2 are shown)"
    )


# ---- Random tables through every format


def random_table(seed, rows):
    rng = random.Random(seed)

    def word():
        return "".join(rng.choices('ab ,"\n\r\t\\é日', k=rng.choice([0, 1, 3, 15, 16, 17, 40])))

    def column(draw, kind):
        """Few, many or only distinct values; scattered, in runs, or changing half way."""
        pool = [draw() for _ in range(rng.choice([1, 2, 300, rows]))]
        shape = rng.choice(["scattered", "runs", "changing", "as drawn"])
        values = (
            (pool * (rows // len(pool) + 1))[:rows]
            if shape == "as drawn"
            else rng.choices(pool, k=rows)
        )
        if shape == "runs":
            values = [values[i - i % 37] for i in range(rows)]
        if shape == "changing":
            values[: rows // 2] = [pool[0]] * (rows // 2)
        nulls = rng.choice([0, 0, 0.001, 0.5, 1])
        return pa.array([None if rng.random() < nulls else v for v in values], kind)

    def integers(bits, signed=True):
        span = rng.choice([3, bits // 2, bits])
        return lambda: rng.getrandbits(span) - (1 << span - 1 if signed else 0)

    def lists(draw):
        return lambda: [draw() for _ in range(rng.choice([1, 1, 2, 5]))]

    return pa.table(
        {
            "b": column(lambda: rng.random() < 0.5, pa.bool_()),
            "i": column(integers(32), pa.int32()),
            "l": column(integers(64), pa.int64()),
            "u": column(integers(64, signed=False), pa.uint64()),
            "d": column(lambda: rng.uniform(-1, 1) * 10 ** rng.randint(-30, 30), pa.float64()),
            "s": column(word, pa.string()),
            "ms": column(integers(42), pa.timestamp("ms", "UTC")),
            "us": column(integers(52), pa.timestamp("us", "UTC")),
            "ns": column(integers(62), pa.timestamp("ns", "UTC")),
            "ls": column(lists(word), pa.list_(pa.string())),
            "ll": column(lists(integers(64)), pa.list_(pa.int64())),
            "lb": column(lists(lambda: rng.random() < 0.5), pa.list_(pa.bool_())),
        }
    )


@pytest.fixture(scope="module", params=[(1, 1), (2, 700), (3, 9000), (4, 20_000), (5, 70_000)])
def source(request, tmp_path_factory):
    seed, rows = request.param
    table = random_table(seed, rows)
    path = tmp_path_factory.mktemp("source") / "in.parquet"
    pq.write_table(
        table, path, row_group_size=[rows, 50, 5000][seed % 3] if rows < 50_000 else rows
    )
    return table, path


@pytest.mark.parametrize("name", ["out.parquet", "out.arrow", "out.arrows"])
def test_typed_formats_keep_every_value(source, tmp_path, name):
    table, path = source
    write(f'FROM "{path}"', "-o", tmp_path / name, "--threads", 3)
    assert read_back(tmp_path / name).equals(table)
    write(f'FROM "{tmp_path / name}"', "-o", tmp_path / "again.arrow")
    assert read_back(tmp_path / "again.arrow").equals(table)


def test_duckdb_reads_our_parquet(source, tmp_path):
    _, path = source
    out = tmp_path / "out.parquet"
    write(f'FROM "{path}"', "-o", out, "--format-option", "row_group_rows=30000")
    ours, theirs = (duckdb.sql(f"FROM '{each}'").to_arrow_table() for each in (out, path))
    assert ours.equals(theirs)


@pytest.mark.parametrize("name, delimiter", [("out.csv", ","), ("out.tsv", "\t")])
def test_delimited_text_keeps_every_value(source, tmp_path, name, delimiter):
    table, path = source
    scalars = table.drop_columns(["ls", "ll", "lb"])
    write(f'FROM "{path}" | DROP ls, ll, lb', "-o", tmp_path / name, "--threads", 3)
    read = pyarrow.csv.read_csv(
        tmp_path / name,
        parse_options=pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=scalars.schema,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    assert read.equals(scalars)
    strings = duckdb.read_csv(
        str(tmp_path / name),
        sep=delimiter,
        quotechar='"',
        escapechar='"',
        header=True,
        all_varchar=True,
        allow_quoted_nulls=False,
    )
    assert [row[0] for row in strings.select("s").fetchall()] == table["s"].to_pylist()


def test_json_keeps_every_value(source):
    table, path = source
    expected = [
        {
            name: cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
            for name, cell in row.items()
        }
        for row in table.drop_columns(["ms", "us", "ns"]).to_pylist()
    ]
    text = f'FROM "{path}" | DROP ms, us, ns'
    assert query(text).rows == [list(row.values()) for row in expected]
    lines = write(text, "--format", "ndjson").removesuffix("\n").split("\n")
    assert [json.loads(line) for line in lines] == expected
    cells = [row["ll"] for row in csv.DictReader(io.StringIO(write(text), newline=""))]
    assert [json.loads(cell or "null") for cell in cells] == [row["ll"] for row in expected]


@pytest.mark.parametrize(
    "name",
    ["table", "json", "csv", "arrow_file", "parquet", "json columnar", "json drop_null_columns"],
)
def test_short_memory_gives_the_whole_result_or_an_error(tmp_path, name):
    """The rising limit makes a different allocation fail each time."""
    pq.write_table(random_table(7, 3000), tmp_path / "in.parquet", row_group_size=1000)
    write(f'FROM "{tmp_path}/in.parquet"', "-o", tmp_path / "in.arrow")
    name, *switches = name.split()
    arguments = [f'FROM "{tmp_path}/in.arrow"', "--format", name, "--threads", 2]
    arguments += [f"--format-option={switch}=true" for switch in switches]
    limit = 2000
    while (done := run(*arguments, "--memory-limit", limit, binary=True)).returncode:
        assert done.returncode == 1 and "memory limit" in done.stderr
        limit = limit * 5 // 4
    assert limit > 2000
    if name == "parquet":
        assert pq.read_table(io.BytesIO(done.stdout)).equals(read_back(tmp_path / "in.arrow"))
    else:
        plenty = run(*arguments, binary=True)
        assert done.stdout.split(b'"took"')[0] == plenty.stdout.split(b'"took"')[0]


# ---- Types


@pytest.mark.parametrize("name", ["out.parquet", "out.arrow", "out.arrows"])
@pytest.mark.parametrize("tail", ["", "| LIMIT 0"])
def test_types_survive(tmp_path, name, tail):
    pq.write_table(
        pa.table({"id": [1], "at": pa.array([1234], pa.time64("ns"))}), tmp_path / "times.parquet"
    )
    text = (
        f'FROM requests | LOOKUP JOIN "{tmp_path}/times.parquet" ON id | EVAL nothing = null, '
        f'`a.b c` = MV_APPEND(client, "::1"::ip), fine = ts::date_nanos, body = url::text {tail}'
    )
    write(text, "-o", tmp_path / name)
    before, after = query(text), query(f'FROM "{tmp_path / name}"')
    assert (after.columns, after.rows) == (before.columns, before.rows)
    table = read_back(tmp_path / name)
    assert table.schema.field("id").type == pa.int32()
    assert table.schema.field("a.b c").type == pa.list_(pa.string())
    assert table["client"].to_pylist()[:1] == ([] if tail else ["10.0.0.1"])


# ---- Parquet


@pytest.mark.parametrize("codec", ["zstd", "snappy", "gzip", "lz4", "none"])
def test_codecs(tmp_path, codec):
    table = random_table(6, 3000)
    pq.write_table(table, tmp_path / "in.parquet")
    out = tmp_path / "out.parquet"
    write(f'FROM "{tmp_path}/in.parquet"', "-o", out, "--format-option", f"compression={codec}")
    assert read_back(out).equals(table)
    stated = pq.read_metadata(out).row_group(0).column(0).compression
    assert stated.startswith("UNCOMPRESSED" if codec == "none" else codec.upper())


@pytest.mark.parametrize(
    "split_rows, condition", [(500, "true"), (20_000, "n % 100 < 15"), (10**6, "true")]
)
def test_row_groups_are_well_sized(tmp_path, split_rows, condition):
    pq.write_table(
        pa.table({"n": range(200_000)}), tmp_path / "in.parquet", row_group_size=split_rows
    )
    out = tmp_path / "out.parquet"
    text = f'FROM "{tmp_path}/in.parquet" | WHERE {condition}'
    write(text, "-o", out, "--format-option", "row_group_rows=10000", "--threads", 6)
    metadata = pq.read_metadata(out)
    sizes = [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]
    assert len(sizes) > 1 and all(10_000 <= size < 15_000 for size in sizes[:-1])
    assert read_back(out)["n"].to_pylist() == [
        n for n in range(200_000) if condition == "true" or n % 100 < 15
    ]


def test_dictionary_that_stops_paying(tmp_path):
    numbers = [0] * 70_000 + list(range(100_000))
    table = pa.table(
        {
            "n": numbers,
            "s": [f"{n:0100}" for n in numbers],
            "late": [str(n) if n else None for n in numbers],
            "never": pa.nulls(len(numbers), pa.float64()),
        }
    )
    pq.write_table(table, tmp_path / "in.parquet")
    out = tmp_path / "out.parquet"
    write(f'FROM "{tmp_path}/in.parquet"', "-o", out)
    assert read_back(out).equals(table)
    assert duckdb.sql(f"FROM '{out}'").to_arrow_table().equals(table)
    write(f'FROM "{out}"', "-o", tmp_path / "again.arrow")
    assert read_back(tmp_path / "again.arrow").equals(table)
    assert query(f'FROM "{out}" | WHERE s == "{99_999:0100}" | STATS COUNT(*)').rows == [[1]]


def test_statistics(source, tmp_path):
    table, path = source
    write(f'FROM "{path}" | KEEP b, i, l, u, d, s', "-o", tmp_path / "out.parquet")
    group = pq.read_metadata(tmp_path / "out.parquet").row_group(0)
    for i in range(group.num_columns):
        column = table.column(i)[: group.num_rows]
        values = column.drop_null().to_pylist()
        statistics = group.column(i).statistics
        assert statistics.null_count == column.null_count
        assert (statistics.min, statistics.max) == (
            min(values, default=None),
            max(values, default=None),
        )


def test_awkward_bounds(tmp_path):
    long = ["a" + "é" * 300, "z" + "é" * 300]
    table = pa.table({"nan": [1.0, math.nan], "zero": [0.0, 0.0], "long": long})
    pq.write_table(table, tmp_path / "in.parquet")
    out = tmp_path / "out.parquet"
    write(f'FROM "{tmp_path}/in.parquet"', "-o", out)
    nan, zero, text = (pq.read_metadata(out).row_group(0).column(i).statistics for i in range(3))
    assert not nan.has_min_max
    assert (str(zero.min), str(zero.max)) == ("-0.0", "0.0")
    assert text.min < long[0] and long[1] < text.max
    assert query(f'FROM "{out}" | STATS MIN(long), MAX(long)').rows == [long]
