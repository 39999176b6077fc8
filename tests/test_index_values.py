"""Documents are read as their mappings say, whatever shape of request fetches them."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query, query_error, run
from index_proxy import ClusterProxy

DAY = "2024-01-02T00:00:00.000Z"

# A mapping, its type in ES|QL, and pairs of JSON and what it stands for.
FIELDS = {
    "long": ({"type": "long"}, "long", [('"5"', 5), ("5.9", 5), ("-5.9", -5), ('""', None),
             ("9007199254740993", 9007199254740993), ("1e3", 1000), ("[3,null,[1],3]", [3, 1, 3])]),
    "byte": ({"type": "byte", "ignore_malformed": True}, "integer",
             [("300", None), ('"x"', None), ('[1,"x"]', 1), ("-128", -128)]),
    "odd_long": ({"type": "long", "ignore_malformed": True}, "long",
                 [("9007199254740993.0", 2**53), ('"9007199254740993.0"', 2**53 + 1),
                  ('" 5"', None), ('"5d"', None), ('"+5"', 5), ('".5"', 0)]),
    "odd_integer": ({"type": "integer", "ignore_malformed": True}, "integer",
                    [('" 5"', 5), ('"5d"', 5), ('"2147483647.5"', None),
                     ("0.99999999999999999999", 1)]),
    "midpoint": ({"type": "float"}, "double",
                 [("7.038531e-26", 7.038530691851209e-26), ("16777217", 2.0**24), ('"5f"', 5.0),
                  ('"-1.00000005960464477539062500000001"', -1 - 2**-23)]),
    "unsigned": ({"type": "unsigned_long"}, "unsigned_long", [("18446744073709551615", 2**64 - 1)]),
    "float": ({"type": "float"}, "double", [("2.03", 2.0299999713897705), ('"1"', 1.0)]),
    "half": ({"type": "half_float"}, "double", [("2.03", 2.029296875), ("1e-7", 2**-23)]),
    "scaled": ({"type": "scaled_float", "scaling_factor": 100}, "double", [("2.036", 2.04)]),
    "flag": ({"type": "boolean"}, "boolean", [('"true"', True), ('""', False), ("false", False)]),
    "date": ({"type": "date"}, "date",
             [('"2024-01-02"', DAY), ("1704153600000", DAY), ('"1704153600000"', DAY),
              ('"2024-01-02T01:00+01:00"', DAY), ('"2024-01-02T00:00:00.000999Z"', DAY),
              ("2024", "2024-01-01T00:00:00.000Z"), ("86400000", "1970-01-02T00:00:00.000Z"),
              ("12345", "1970-01-01T00:00:12.345Z"), ('"2024-01-02T00"', DAY)]),
    "custom": ({"type": "date", "format": "dd/MM/yyyy||epoch_second"}, "date",
               [('"02/01/2024"', DAY), ("1704153600", DAY), ("1704153600.5", DAY[:-4] + "500Z")]),
    "french": ({"type": "date", "format": "d MMMM yyyy", "locale": "fr"}, "date",
               [('"2 janvier 2024"', DAY)]),
    "spaced": ({"type": "date", "ignore_malformed": True}, "date",
               [('"2024-01-02 00:00:00"', None), ('"2024-01-02"', DAY), ('"x"', None)]),
    "zoned": ({"type": "date", "format": "yyyy-MM-dd HH:mm z"}, "date",
              [('"2024-07-01 10:00 CET"', "2024-07-01T08:00:00.000Z")]),
    "half_day": ({"type": "date", "format": "yyyy-MM-dd hh:mm"}, "date",
                 [('"2024-01-02 03:04"', DAY)]),
    "prefixed": ({"type": "date", "format": "8uuuu-DDD"}, "date", [('"2024-002"', DAY)]),
    "nanos": ({"type": "date_nanos"}, "date_nanos",
              [('"2024-01-02T00:00:00.123456789Z"', "2024-01-02T00:00:00.123456789Z")]),
    "ip": ({"type": "ip"}, "ip",
           [('"::FFFF:1.2.3.4"', "1.2.3.4"), ('"2001:DB8::1"', "2001:db8::1")]),
    "loose_ip": ({"type": "ip", "ignore_malformed": True}, "ip",
                 [('"0.9.10.255"', "0.9.10.255"), ('"1.2.3"', None), ("null", None),
                  ('"99.100.109.200"', "99.100.109.200")]),
    "word": ({"type": "keyword", "ignore_above": 3}, "keyword",
             [("1.50", "1.50"), ('"\\u00e9\\n"', "é\n"), ('["b","a","b"]', ["b", "a", "b"]),
              ('["a","a"]', "a"), ("[]", None), ("true", "true")]),
    "filled": ({"type": "integer", "null_value": 7}, "integer", [("null", 7), ("1", 1)]),
    "point": ({"type": "geo_point"}, "keyword", [('{"lat":1,"lon":2}', '{"lat":1,"lon":2}')]),
    "opaque": ({"type": "object", "enabled": False}, "keyword", [('{"a":[1]}', '{"a":[1]}')]),
}  # fmt: skip


@pytest.fixture
def ask(opensearch):
    return lambda text, *options: query(text, "--es", opensearch.url, *options)


@pytest.mark.parametrize("name", FIELDS)
def test_values_follow_the_mapping(opensearch, ask, name):
    mapping, type_name, pairs = FIELDS[name]
    documents = [f'{{"i":{i},"v":{text}}}' for i, (text, _) in enumerate(pairs)]
    try:
        opensearch.create("values", {"i": {"type": "long"}, "v": mapping}, documents)
    except RuntimeError as refusal:
        if "No handler for type" not in str(refusal):
            raise
        pytest.skip("this server lacks the module")
    result = ask("FROM values | SORT i | KEEP v")
    assert result.columns == [("v", type_name)]
    assert result.rows == [[value] for _, value in pairs]
    assert bool(result.warnings) == ("ignore_malformed" in mapping)


def test_documents_with_a_byte_order_mark_or_comments(opensearch, ask):
    opensearch.create("lenient", {"n": {"type": "long"}, "k": {"type": "keyword"}}, [{"n": 0}])
    for text in ('\ufeff{"n":1,"k":"\\"//\ufeff"}', '{"n":2, /* " */ // }\n"k":"/*a*/\\\\"}'):
        opensearch.call("POST", "/lenient/_doc?refresh=true", text.encode())
    assert ask("FROM lenient | SORT n").rows == [[None, 0], ['"//\ufeff', 1], ["/*a*/\\", 2]]


def test_what_the_mapping_lacks_is_not_loaded_as_null(opensearch):
    opensearch.create("mapped", {"n": {"type": "long"}}, [{"n": 0}])
    text = 'SET unmapped_fields = "load"; FROM mapped | KEEP other'
    assert "cannot read [other] from an index" in query_error(text, "--es", opensearch.url)
    assert query(text.replace("load", "nullify"), "--es", opensearch.url).rows == [[None]]


def test_a_star_in_a_name_is_no_pattern(opensearch, ask):
    opensearch.create("stars", {"s*": {"type": "long"}, "sx": {"type": "long"}}, [{"sx": 1}])
    assert ask("FROM stars | WHERE `s*` IS NULL | KEEP sx").rows == [[1]]
    assert ask("FROM stars | WHERE `s*` IS NOT NULL | STATS COUNT(*)").rows == [[0]]


def test_closed_and_hidden_indices_and_filtered_aliases(opensearch, ask):
    for name, settings in (("open", {}), ("shut", {}), ("hidden", {"hidden": True})):
        opensearch.create(f"state-{name}", {}, [{"n": 1}, {"n": 2}], 2, settings)
    opensearch.call("PUT", "/state-open/_alias/twos", {"filter": {"term": {"n": 2}}})
    opensearch.call("PUT", "/state-open,state-shut/_alias/both-states")
    opensearch.call("POST", "/state-shut/_close")
    for names, values in (("state-*", [1, 2]), ("state-hidden", [1, 2]), ("twos", [2])):
        assert sorted(ask(f"FROM {names}").rows) == [[n] for n in values]
        assert ask(f"FROM {names} | STATS SUM(n)").rows == [[sum(values)]]
    assert "[state-shut]" in query_error("FROM both-states", "--es", opensearch.url)
    opensearch.drop("state-shut")


def test_fields_that_are_not_where_their_names_say(opensearch, ask):
    copy = {"type": "keyword", "ignore_above": 4}
    lower = {"type": "keyword", "normalizer": "lowercase"}
    properties = {
        "a": {"properties": {"b": {"type": "long"}}},
        "also": {"type": "alias", "path": "a.b"},
        "all": {"type": "keyword"},
        "items": {"type": "nested", "properties": {"n": {"type": "long"}}},
        "name": {"type": "text", "copy_to": "all", "fields": {"raw": copy, "lower": lower}},
    }
    documents = [
        {"a": {"b": 1}, "name": "Ann", "items": [{"n": 2}, {"n": 1}]},
        {"a.b": 2, "name": "Bartholomew"},
        {"a": [{"b": 4}, {"b": 3}]},
    ]
    opensearch.create("places", properties, documents)
    result = ask("FROM places | SORT a.b")
    names = ["a.b", "all", "also", "items.n", "name", "name.lower", "name.raw"]
    assert [name for name, _ in result.columns] == names
    assert result.rows == [
        [1, "Ann", 1, [2, 1], "Ann", "ann", "Ann"],
        [2, "Bartholomew", 2, None, "Bartholomew", "bartholomew", None],
        [[4, 3], None, [4, 3], None, None, None, None],
    ]
    assert ask("FROM places | WHERE items.n IS NOT NULL OR also == 2 | STATS COUNT(*)").rows == [
        [2]
    ]


@pytest.mark.parametrize("source", [{"enabled": False}, {"excludes": ["*t*"]}])
def test_without_a_source(opensearch, ask, source):
    properties = {
        "at": {"type": "date", "format": "yyyyMMdd"},
        "kept": {"type": "text", "store": True},
        "lost": {"type": "text"},
    }
    documents = [{"at": "20240102", "kept": "a b", "lost": "c"}]
    opensearch.create("sourceless", properties, documents, _source=source)
    assert ask("FROM sourceless | DROP lost").rows == [[DAY, "a b"]]
    assert "field [lost] is not kept" in query_error("FROM sourceless", "--es", opensearch.url)


def test_stored_fields(opensearch, ask):
    day = {"type": "date", "format": "dd/MM/yyyy||epoch_millis", "store": True}
    properties = {"a": day, "b": {**day, "doc_values": False}, "n": {"type": "long", "store": True}}
    documents = [{"a": 1704153600500, "b": "02/01/2024", "n": 1}]
    opensearch.create("stored-1", properties, documents, _source={"enabled": False})
    opensearch.create("stored-2", {"n": {"type": "long"}}, [{"n": 2}])
    assert ask("FROM stored-* | SORT n").rows == [[DAY[:-4] + "500Z", DAY, 1], [None, None, 2]]


def test_a_nested_date_of_twelve_hours(opensearch, ask):
    inner = {"at": {"type": "date", "format": "yyyy-MM-dd hh:mm a"}}
    documents = [{"o": [{"at": "2024-01-02 12:00 AM"}]}]
    opensearch.create("twelve", {"o": {"type": "nested", "properties": inner}}, documents)
    assert ask("FROM twelve").rows == [[DAY]]


def test_indices_that_disagree(opensearch, ask):
    first = {"v": {"type": "long"}, "at": {"type": "date", "format": "dd/MM/yyyy"}}
    second = {"v": {"type": "keyword"}, "at": {"type": "date"}, "only": {"type": "long"}}
    opensearch.create("mixed-1", first, [{"v": 1, "at": "02/01/2024", "only": "x"}], dynamic=False)
    opensearch.create("mixed-2", second, [{"v": "2", "at": "2024-01-02", "only": 5}])
    message = query_error("FROM mixed-* | WHERE v == 1", "--es", opensearch.url)
    assert "column [v] is long in some indices, keyword in some indices" in message
    assert ask("FROM mixed-* | EVAL v = v::long | SORT v | KEEP v, at, only").rows == [
        [1, DAY, None],
        [2, DAY, 5],
    ]
    assert ask("FROM mixed-* | EVAL v = TO_STRING(v) | STATS MAX(v)").rows == [["2"]]


def test_long_keywords_survive_any_mapping(opensearch, ask):
    short = {"type": "keyword", "ignore_above": 3}
    first = {
        "a": short,
        "b": {**short, "null_value": "-"},
        "t": {"type": "text", "fields": {"k": short}},
    }
    opensearch.create("lengthy-1", first, [{"a": "long", "b": "long", "t": "x"}])
    opensearch.create("lengthy-2", {"a": {"type": "text"}, "t": {"type": "text"}}, [{"t": "y"}])
    rows = ask("FROM lengthy-* | SORT t | KEEP a, b, t.k").rows
    assert rows == [["long", "long", "x"], [None, None, None]]


def test_aliases_streams_catalogs_and_files(opensearch, ask, tmp_path):
    opensearch.create("named", {"n": {"type": "long"}}, ({"n": n} for n in range(10)), 3)
    opensearch.call("PUT", "/named/_alias/named-high", {"filter": {"range": {"n": {"gte": 7}}}})
    assert ask("FROM named-high | SORT n").rows == [[7], [8], [9]]
    assert ask("FROM named-high | STATS SUM(n)").rows == [[24]]

    pq.write_table(pa.table({"n": [100], "note": ["hello there"]}), tmp_path / "more.parquet")
    both = f'FROM named, "{tmp_path}/more.parquet" METADATA _index'
    options = 'WITH {"page_size": 5, "binary_as_string": true}'
    rows = ask(f"{both} {options} | STATS SUM(n) BY _index | SORT _index").rows
    assert rows == [[45, "named"], [100, None]]
    assert "page_size" in query_error(both + ' WITH {"page_sise": 5}', "--es", opensearch.url)
    assert ask(f"{both} | WHERE n : 3 OR n : 100 | SORT n | KEEP n").rows == [[3], [100]]

    datasets = {
        "remote": {"resource": f"es+{opensearch.url}/named-high"},
        "named": {"resource": "more.parquet"},
    }
    (tmp_path / "catalog.json").write_text(json.dumps({"datasets": datasets}))
    text = "FROM remote, named | STATS SUM(n)"
    assert ask(text, "--catalog", tmp_path / "catalog.json").rows == [[124]]
    assert "did you mean [named]" in query_error("FROM namd", "--es", opensearch.url)
    assert "no index matches" in query_error("FROM nothing-*", "--es", opensearch.url)


def test_a_data_stream(opensearch, ask):
    if not opensearch.is_opensearch:
        pytest.skip("data streams are a module of Elasticsearch that its jars lack")
    template = {"index_patterns": ["streamed"], "data_stream": {}}
    opensearch.call("PUT", "/_index_template/streamed", template)
    for n in (1, 2):
        opensearch.add("streamed", [{"@timestamp": DAY, "n": n}])
        opensearch.call("POST", "/streamed/_rollover")
    rows = ask("FROM streamed | SORT n").rows
    opensearch.call("DELETE", "/_data_stream/streamed")
    assert rows == [[DAY, 1], [DAY, 2]]


@pytest.fixture(scope="module")
def rare_arrays(opensearch):
    properties = {name: {"type": "long"} for name in ("n", "often", "once")}
    properties |= {"prose": {"type": "text"}, "plain": {"type": "text"}}
    properties["word"] = {"type": "keyword"}

    def document(n):
        last = n == 2999
        prose = ["a", "b"] if last else "a"
        return {
            "n": n,
            "often": [2, 1],
            "once": [n, 0] if n == 2000 else n,
            "prose": prose,
            "word": prose,
            "plain": "p",
        }

    opensearch.create("rare", properties, map(document, range(3000)))
    return opensearch


@pytest.mark.parametrize("to_file", [True, False])
def test_only_arrays_become_lists(rare_arrays, tmp_path, to_file):
    path = tmp_path / "out.parquet"
    where = ["-o", path] if to_file else ["--format", "arrow", "--memory-limit", "40MB"]
    done = run("--es", rare_arrays.url, *where, 'FROM rare WITH {"page_size": 300}', binary=True)
    assert done.returncode == 0, done.stderr
    table = pq.read_table(path) if to_file else pa.ipc.open_stream(done.stdout).read_all()
    assert {f.name for f in table.schema if pa.types.is_list(f.type)} == {
        "often",
        "once",
        "prose",
        "word",
    }
    rows = table.sort_by("n").to_pylist()
    assert len(rows) == 3000
    assert (rows[2000]["once"], rows[2999]["prose"], rows[0]["often"]) == (
        [2000, 0],
        ["a", "b"],
        [2, 1],
    )


@pytest.mark.parametrize(
    "commands",
    [
        "STATS c = COUNT(*) BY once | WHERE once != 2000 | STATS SUM(c)",
        "STATS c = COUNT(*) BY word, size = LENGTH(word) | STATS COUNT(size), SUM(c)",
    ],
)
def test_a_wrong_guess_changes_no_answer(rare_arrays, commands):
    text, cluster = f"FROM rare | {commands}", ("--es", rare_arrays.url)
    table = pa.ipc.open_stream(run(*cluster, "--format", "arrow", text, binary=True).stdout)
    assert [list(row.values()) for row in table.read_all().to_pylist()] == query(
        text, *cluster
    ).rows


def test_an_array_after_the_rows_that_a_stream_holds_back(opensearch):
    documents = ({"t": ["a", "b"] if n == 2499 else f"{n:08000}"} for n in range(2500))
    opensearch.create("late", {"t": {"type": "text", "index": False}}, documents)
    done = run("--es", opensearch.url, "--format", "arrow", "FROM late", binary=True)
    values = pa.ipc.open_stream(done.stdout).read_all()["t"].to_pylist()
    assert (len(values), values.count(["a", "b"])) == (2500, 1)


def test_arrays_that_are_named(rare_arrays):
    def export(arrays):
        text = f'FROM rare WITH {{"arrays": "{arrays}"}}'
        return run("--es", rare_arrays.url, "--format", "arrow", text, binary=True)

    schema = pa.ipc.open_stream(export("o*, prose, n, word").stdout).schema
    assert [field.name for field in schema if not pa.types.is_list(field.type)] == ["plain"]
    assert "field [once] was planned as a scalar" in export("often, prose").stderr


def test_shapes_of_request_agree(opensearch):
    kinds = {"k": "keyword", "f": "float", "at": "date", "ip": "ip", "b": "boolean", "many": "long"}
    properties = {name: {"type": kind} for name, kind in kinds.items()}
    properties["blob"] = {"type": "binary"}
    properties |= {f"unused{i}": {"type": "long"} for i in range(60)}

    def document(n):
        values = {"k": [f"k{n}"] * 2, "f": n / 7, "at": 10**12 + n, "ip": f"::{n}", "b": n % 2 == 0}
        return {"many": [n, 1, n], **(values if n % 5 else {})}

    opensearch.create("wide", properties, map(document, range(2100)), 2)
    for fields, shapes in [("k, f, at, ip, b", {"doc values"}), ("many, k", {"filtered"})]:
        answers, seen = [], set()
        for disabled in ("", "read_doc_values,filter_source"):
            proxy = ClusterProxy(opensearch)
            options = ("--es", proxy.endpoint, "--pragma", f"disable={disabled}")
            answers.append(sorted(map(str, query(f"FROM wide | KEEP {fields}", *options).rows)))
            proxy.close()
            source = proxy.pages[0]["_source"]
            seen.add("whole" if source is True else "filtered" if source else "doc values")
        assert answers[0] == answers[1]
        assert seen == shapes | {"whole"}
