"""The `filter` of a request, in Query DSL, picks the rows that Elasticsearch's would."""

import pytest
from served import post, serve

ALL = [1, 2, 3, 4, 5, 6, 7, 8]
WEB = {"term": {"service": "web"}}
FAILED = {"range": {"status": {"gte": 400}}}
CACHED = {"term": {"cached": True}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filter")
    (folder / "a.csv").write_text("id,host\n1,web\n2,web 2\n3,Web\n")
    with serve("--allow", folder, cwd=folder) as server:
        yield server


def ids(server, condition, source="requests"):
    rows = post(server, f"FROM {source} | KEEP id", filter=condition).values
    return [number for (number,) in rows]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ({"match_all": {}}, ALL),
        ({"match_none": {}}, []),
        ({"bool": {}}, ALL),
        (WEB, [1, 3, 7]),
        ({"term": {"url": {"value": "/HOME", "case_insensitive": True, "boost": 2}}}, [1, 7]),
        ({"term": {"tags": "eu"}}, [1, 2, 5]),
        ({"term": {"client": "10.0.0.0/8"}}, [1, 2, 5, 8]),
        ({"term": {"latency": 3.25}}, [3]),
        ({"term": {"unknown": 1}}, []),
        ({"terms": {"status": [301, "404"], "boost": 1}}, [3, 7]),
        ({"terms": {"ports": [8080, 8443]}}, [4, 5]),
        ({"terms": {"status": []}}, []),
        ({"exists": {"field": "service"}}, [1, 2, 3, 4, 6, 7, 8]),
        ({"prefix": {"url": "/v1/orders?"}}, [2, 5, 8]),
        ({"prefix": {"url": "/?"}}, []),
        ({"wildcard": {"url": {"value": "/?ome"}}}, [1, 7]),
        ({"range": {"latency": {"gt": 12.5, "lte": 875.5}}}, [4, 8]),
        ({"range": {"ports": {"gt": 100, "lt": 400}}}, []),
        ({"range": {"ports": {"gte": 443, "lt": 8080}}}, [1, 2, 4, 6, 8]),
        ({"range": {"ts": {"gt": "2024-03-01", "lte": "2024-03-02"}}}, [4]),
        ({"range": {"ts": {"lt": "2024-03-01T10:00", "time_zone": "+01:00"}}}, [1, 2]),
        ({"range": {"ts": {"gte": 1735689600001, "lt": "now/d"}}}, [8]),
        ({"range": {"ts": {"lte": "1709280930", "format": "epoch_second"}}}, [1]),
        ({"range": {"ts": {"gte": None}}}, [1, 2, 3, 4, 5, 6, 8]),
        ({"bool": {"must_not": WEB}}, [2, 4, 5, 6, 8]),
        ({"bool": {"filter": [WEB], "should": [FAILED]}}, [1, 3, 7]),
        ({"bool": {"should": [WEB, FAILED], "must_not": [CACHED]}}, [2, 3, 5, 8]),
        ({"bool": {"should": [WEB, FAILED, CACHED], "minimum_should_match": -1}}, [1, 3, 7]),
        ({"exists": {"field": "serv*"}}, [1, 2, 3, 4, 6, 7, 8]),
        ({"multi_match": {"type": "best_fields", "query": "301", "lenient": True}}, [7]),
        ({"multi_match": {"type": "phrase", "query": "web", "fields": ["serv*^2"]}}, [1, 3, 7]),
        ({"query_string": {"fields": ["url"], "query": r"\/v1\/orders\?*"}}, [2, 5, 8]),
        ({"query_string": {"query": "*", "analyze_wildcard": True, "time_zone": "UTC"}}, ALL),
        ({"bool": {"must_not": {"terms": {"_tier": ["data_frozen"]}}}}, ALL),
        ({"constant_score": {"filter": CACHED}}, [1, 4, 7]),
    ],
    ids=str,
)
def test_filter(server, condition, expected):
    assert ids(server, condition) == expected


def test_conditions_that_differ_only_in_their_options(server):
    closed_below = {"range": {"ports": {"gte": 443, "lt": 8080}}}
    closed_above = {"range": {"ports": {"gt": 443, "lte": 8080}}}
    assert ids(server, {"bool": {"must": closed_below, "must_not": closed_above}}) == [
        1,
        2,
        4,
        6,
        8,
    ]


def test_text_is_searched_by_word(server):
    assert ids(server, {"match": {"body": "fox brown"}}, "notes") == [1, 2, 3]
    both = {"query": "fox brown", "operator": "and"}
    assert ids(server, {"match": {"body": both}}, "notes") == [1]
    assert ids(server, {"match_phrase": {"body": "red fox"}}, "notes") == [3]


def test_a_term_is_exact_where_a_match_is_not(server):
    assert ids(server, {"term": {"host": "web"}}, '"a.csv"') == [1]
    assert ids(server, {"match_phrase": {"host": "web"}}, '"a.csv"') == [1]
    assert ids(server, {"match": {"host": "web"}}, '"a.csv"') == [1, 2, 3]


@pytest.mark.parametrize(
    ("condition", "reason"),
    [
        ({"geo_shape": {}}, "[geo_shape] is not supported"),
        ({"term": {"a": 1, "b": 2}}, "takes one field"),
        ({"term": {"status": "many"}}, "[many] is not a value of [status]"),
        ({"match": {"url": {"query": "a", "fuzziness": 2}}}, "[fuzziness] is not supported"),
        ({"range": {"ts": {"gt": "01/02/2024", "format": "dd/MM/yyyy"}}}, "must be ISO-8601"),
        ({"term": {"_index": "requests"}}, "name it after METADATA"),
        ({"query_string": {"query": "status:500 OR web"}}, "takes one term"),
        ({"multi_match": {"query": "a", "type": "cross_fields"}}, "has the types"),
        ({"bool": {"must": [[]]}}, "a query is an object with one key"),
    ],
    ids=str,
)
def test_what_cannot_be_honoured_is_refused(server, condition, reason):
    assert reason in post(server, "FROM requests", filter=condition).reason(400)
