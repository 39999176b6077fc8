"""Three data nodes give the answers of one machine, under every strategy."""

import dataclasses
import json
import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import test_queries
from harness import BINARY, DATA, SANITIZED, query, query_error, run, seeds
from random_queries import Generator, random_table
from served import post, serve
from spread_tables import CASES, ROWS, STRATEGIES, alike, spell, was_distributed, write_tables
from test_property import LAYOUTS, canonical, drifting_files, first_difference, hive

from loopback.nodes import data_nodes, node_list

FORCED = ["round_robin", "weighted_round_robin"]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return write_tables(tmp_path_factory.mktemp("spread"))


@pytest.fixture(scope="module")
def on_nodes(tmp_path_factory):
    """The options for a strategy."""
    allowed = ["--allow", DATA, "--allow", tmp_path_factory.getbasetemp()]
    with data_nodes(BINARY, 3, *allowed, "--threads", 2) as nodes:
        yield lambda name="round_robin": [
            node_list(nodes),
            f"--pragma=external_distribution={name}",
        ]


def check(text, options, *common, distributed=True, **how):
    expected, actual = query(text, *common, **how), query(text, *common, *options, **how)
    assert actual.columns == expected.columns
    assert alike(actual.rows, expected.rows), text
    assert was_distributed(actual.profile) == distributed
    return actual, expected


def explain(text, *options):
    lines = [line for (line,) in query(f"EXPLAIN {text}", *options).rows]
    start = next(i for i, line in enumerate(lines) if line.startswith("Distribution"))
    return "\n".join(lines[start : lines.index("Pipelines")])


@pytest.mark.parametrize("strategy", FORCED[:1] if SANITIZED else STRATEGIES)
@pytest.mark.parametrize(
    "path", test_queries.FILES[:: 8 if SANITIZED else 1], ids=lambda path: path.stem
)
def test_query_files(on_nodes, path, strategy):
    for case in test_queries.read_cases(path):
        if re.search("from", " ".join(case.query), re.I) and "EXPLAIN" not in case.query[0]:
            options = case.options + on_nodes(strategy)
            test_queries.test_case(dataclasses.replace(case, options=options))


@pytest.mark.parametrize("strategy", FORCED[1:] if SANITIZED else FORCED)
@pytest.mark.parametrize(("kind", "text"), CASES)
def test_many_splits(on_nodes, tables, kind, text, strategy):
    actual, expected = check(spell(text, tables, kind), on_nodes(strategy))
    assert sorted(actual.warnings) == sorted(expected.warnings)


@pytest.mark.parametrize("seed", seeds(4)[:1] if SANITIZED else seeds(4))
def test_random_queries(on_nodes, tmp_path, seed):
    chance = random.Random(seed)
    table = random_table(seed, 9000)
    (tmp_path / "t").mkdir()
    layouts = [drifting_files, hive, *LAYOUTS]
    reading = layouts[seed % len(layouts)](table, tmp_path / "t", chance) or ""
    pq.write_table(random_table(seed + 1, 300).drop_columns("tags"), tmp_path / "lookup.parquet")
    generator = Generator(seed, table, tmp_path / "lookup.parquet")
    for _ in range(15):
        rest, _, ordered = generator.query()
        text = f'FROM "{tmp_path}/t"{reading}{rest}'
        runs = [
            run("--format=arrow", *options, text, binary=True)
            for options in (on_nodes(chance.choice(FORCED)), [])
        ]
        assert [done.stderr for done in runs] == ["", ""], text
        tables = (canonical(pa.ipc.open_stream(done.stdout).read_all(), ordered) for done in runs)
        assert not first_difference(*tables), text


def test_counters_come_from_the_nodes(on_nodes, tables):
    text = f"FROM {tables['parquet']} | WHERE id >= 9200 AND part != 5 | STATS SUM(medium)"
    actual, expected = check(text, on_nodes())
    for name in ["files_total", "files_read", "row_groups_total", "row_groups_read", "rows_read"]:
        assert actual.profile[name] == expected.profile[name] > 0, name


def test_parameters_settings_and_relative_paths(on_nodes, tmp_path):
    (tmp_path / "t.csv").write_text("at,n\n2026-01-01T23:30:00Z,1\n2026-01-02T23:30:00Z,2\n")
    text = """SET time_zone = "Asia/Tokyo"; FROM "t.csv" METADATA _file.path
        | WHERE n > ?least // as in "the report"
        | EVAL day = DATE_EXTRACT("day_of_month", at) | KEEP day, _file.path"""
    actual, _ = check(text, on_nodes(), "--param", "least=1", cwd=tmp_path)
    assert actual.rows == [[3, "t.csv"]]


def test_a_server_coordinates(tables, tmp_path_factory):
    """Its requests' settings reach the nodes, and the limit on rows is about its result alone."""
    common = ["--allow", tmp_path_factory.getbasetemp(), "--max-rows=10"]
    text = f"FROM {tables['parquet']} | EVAL at = (id::long * 60000)::datetime | SORT id % ?n, id"
    days = 'STATS n = COUNT(*) BY day = DATE_EXTRACT("day_of_month", at) | SORT day'
    request = {
        "filter": {"range": {"id": {"gte": 8000, "lt": 9600}}},
        "time_zone": "Asia/Tokyo",
        "params": [{"n": 7}],
    }
    with data_nodes(BINARY, 2, *common) as nodes:
        spread = [node_list(nodes), "--pragma=external_distribution=round_robin"]
        with serve(*common, *spread) as server:
            reply = post(server, f"{text} | {days}", profile=True, **request)
            assert reply.values == [[100, 6], [1440, 7], [60, 8]]
            assert was_distributed(reply.json["profile"])
            assert post(server, f"{text} | LIMIT 99 | STATS MAX(id)", **request).values == [[8687]]
            assert "10 rows" in post(server, text, **request).reason(400)


def test_a_late_value_overturns_the_schema(on_nodes, tmp_path):
    (tmp_path / "a.csv").write_text("n,code\n" + "1,007\n" * 30_000 + "2.5,x\n")
    (tmp_path / "b.csv").write_text("n,code\n" + "1,1.50\n" * 30_000)
    (tmp_path / "c.ndjson").write_text('{"n":1}\n' * 30_000 + '{"n":[2,3],"late":true}\n')
    for rest in ["STATS s = SUM(n) BY code | SORT code", "WHERE n != 1", "KEEP n"]:
        actual, _ = check(f'FROM "{tmp_path}/*" | {rest}', on_nodes())
        assert actual.profile["plans"] == 2


def test_one_large_text_file_is_shared(on_nodes, tmp_path):
    padding = "x" * 1000
    lines = (f'{{"id":{n},"pad":"{padding}"}}\n' for n in range(45_000))
    (tmp_path / "t.ndjson").write_text("".join(lines))
    text = f'FROM "{tmp_path}/t.ndjson" | STATS COUNT(*), SUM(id)'
    assert query(text, *on_nodes()).rows == [[45_000, sum(range(45_000))]]
    assert "round_robin, 3 splits" in explain(text, *on_nodes())


def test_damage_is_reported_in_row_order(on_nodes, tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.csv").write_text("n,m\n" + "1,2\n" * 9000 + "1,2,3\n" * (name != "a"))
    text = f'FROM "{tmp_path}/*.csv" | WHERE n == 1'
    assert query_error(text, *on_nodes()) == query_error(text)
    assert len(query(f"{text} | LIMIT 9000", *on_nodes()).rows) == 9000


def test_replies_larger_than_the_memory_limit(on_nodes, tmp_path):
    rows = pa.table({"id": range(200_000), "text": [f"{n:0100}" for n in range(200_000)]})
    pq.write_table(rows, tmp_path / "t.parquet", row_group_size=40_000)
    options = ["--memory-limit=40MB", "--profile", "-o", tmp_path / "out.arrow", *on_nodes()]
    done = run(*options, f'FROM "{tmp_path}/t.parquet"')
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stderr)["bytes_spilled"] > 0
    written = query(f'FROM "{tmp_path}/out.arrow" | STATS COUNT(*), SUM(text::long - id)')
    assert written.rows == [[200_000, 0]]


def test_the_aggregate_sample_draws_apart_on_each_node(on_nodes, tmp_path):
    for name in "abc":
        pq.write_table(pa.table({"place": range(4000)}), tmp_path / f"{name}.parquet")
    text = f'FROM "{tmp_path}" | STATS s = SAMPLE(place, 30) | EVAL n = MV_COUNT(MV_DEDUPE(s))'
    assert query(text, *on_nodes()).rows[0][1] > 20


# ---- What stays at home


def test_a_sample_keeps_its_rows(on_nodes, tables):
    text = f"FROM {tables['parquet']} | SAMPLE 0.01 | KEEP id"
    check(text, on_nodes(), "--pragma=seed=7", distributed=False)


def test_a_pipe(on_nodes, tables):
    piped = '"-" WITH {"format": "csv"}'
    check(f"FROM {piped} | STATS SUM(small)", on_nodes(), distributed=False, stdin="small\n1\n2\n")
    text = f"FROM {tables['parquet']} | LOOKUP JOIN {piped} ON small | STATS COUNT(name)"
    check(text, on_nodes(), stdin="small,name\n1,one\n")


def test_adaptive(on_nodes, tables, tmp_path):
    noise = pa.table({"n": range(1000), "blob": [bytes(4000)] * 1000})
    for number in range(18):
        plain = {"compression": "none", "use_dictionary": False}
        pq.write_table(noise, tmp_path / f"{number}.parquet", **plain)
    large = f'FROM "{tmp_path}" METADATA _file.name'
    for text, verdict in [
        (f"{large} | STATS SUM(n)", "weighted_round_robin, 18 splits"),
        (f"{large} | WHERE n > 5 | LIMIT 3 | KEEP n", "weighted_round_robin, 18 splits"),
        (f"{large} | LIMIT 3 | KEEP n", "as only its first rows are wanted"),
        (f"{large} | KEEP n", "as every row would come back"),
        (f"{large} | STATS COUNT(*)", "as its statistics may answer"),
        (f'{large} | WHERE _file.name == "3.parquet" | STATS SUM(n)', "as it has one split"),
        (f"FROM {tables['parquet']} | STATS SUM(id)", "as it is small"),
        (f"FROM {tables['iceberg']} | STATS SUM(id)", "as little is left of it to read"),
    ]:
        assert verdict in explain(text, *on_nodes("adaptive")), text
        actual, expected = check(text, on_nodes("adaptive"), distributed="splits" in verdict)
        assert actual.profile["files_total"] == expected.profile["files_total"]


# ---- Assignments


def test_assignments(on_nodes, tmp_path):
    for name, lines in zip("abcdef", [90, 10, 20, 50, 30, 40]):
        (tmp_path / f"{name}.csv").write_text("n\n" + "123456789\n" * lines)

    def files_by_node(strategy):
        plan = explain(f'FROM "{tmp_path}" | STATS SUM(n)', *on_nodes(strategy))
        assert f"{strategy}, 6 splits" in plan
        lines = [line for line in plan.split("\n") if "grpc://" in line]
        return ["".join(re.findall(r"/(\w)\.csv", line)) for line in lines]

    assert files_by_node("round_robin") == ["ad", "be", "cf"]
    assert files_by_node("weighted_round_robin") == ["a", "bcd", "ef"]


def test_each_row_is_read_once(on_nodes, tables):
    profile = query(f"FROM {tables['parquet']} | STATS SUM(medium)", *on_nodes()).profile
    assert profile["rows_read"] == ROWS
    assert "Scan" not in [step["operator"] for step in profile["operators"]]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--nodes=http://node:8815", "node 1 is not like grpc://host:port"),
        ("--nodes=grpc://node:8815,", "node 2 is not like"),
        ("--pragma=external_distribution=round_robbin", "round_robin"),
        ("--pragma=node_timeout_ms=1", "node_timeout_ms"),
        ("--pragma=allow_partial_results=maybe", "allow_partial_results"),
    ],
)
def test_wrong_usage(option, message):
    done = run(option, "ROW a = 1")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
