"""Queries on a Ray cluster of three workers. test_ray.py runs this in a namespace of its own.

ESQLAKE_THOROUGH=1 adds the other strategies, the sources that need a server, and harm to whole
nodes. ESQLAKE_SEEDS=0-199 makes the long run of harms.
"""

import contextlib
import io
import itertools
import json
import os
import random
import re
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path

import esqlake
import esqlake.ray
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
import test_queries
from harness import DATA, seeds
from manual import blocks
from pyiceberg.catalog.rest import RestCatalog
from remote_files import TOTALS, encoded, source, totals
from served import eventually
from spread_tables import (
    CASES,
    STRATEGIES,
    alike,
    slowed,
    spell,
    was_distributed,
    write_catalog,
    write_tables,
)
from test_flight_source import Service, numbers

from loopback.ray_cluster import IMPATIENT, add_node, ray_cluster

THOROUGH = bool(os.environ.get("ESQLAKE_THOROUGH"))
SPREAD = {"external_distribution": "round_robin"}
GROUPS = 400_000
thorough = pytest.mark.skipif(not THOROUGH, reason="it takes long")


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with ray_cluster(3, _system_config=IMPATIENT) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return write_tables(tmp_path_factory.mktemp("spread"))


@pytest.fixture(scope="module")
def many_groups(tmp_path_factory):
    """A query that has each group in every file, and its answer."""
    folder = tmp_path_factory.mktemp("groups")
    for number in range(3):
        pq.write_table(pa.table({"id": range(GROUPS)}), folder / f"{number}.parquet")
    text = f'FROM "{folder}" | STATS n = COUNT(*) BY id | STATS COUNT(*), SUM(id) BY n'
    return text, [[GROUPS, sum(range(GROUPS)), 3]]


def answer(engine, text):
    """The columns and rows or the error, the warnings, and whether nodes took part."""
    output = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", esqlake.QueryWarning)
        try:
            profile = engine.write(text, output, format="json").profile
        except esqlake.Error as error:
            return str(error), [], True
    reply = json.loads(output.getvalue())
    notes = sorted(str(note.message) for note in caught if note.category is esqlake.QueryWarning)
    return [reply["columns"], reply["values"]], notes, was_distributed(profile)


def rows_on_ray(text, pragmas=None, **settings):
    engine = esqlake.ray.Engine(pragmas=SPREAD | (pragmas or {}), profile=True, **settings)
    outcome, _, is_distributed = answer(engine, text)
    assert is_distributed and not isinstance(outcome, str), outcome
    return outcome[1]


@pytest.fixture(scope="module", params=STRATEGIES if THOROUGH else ["weighted_round_robin"])
def engines(request):
    settings = {"catalog": DATA / "catalog.json", "profile": True}
    pragmas = {"external_distribution": request.param}
    return (
        esqlake.Engine(**settings),
        esqlake.ray.Engine(**settings, pragmas=pragmas),
        request.param,
    )


@pytest.mark.parametrize("block", blocks("ray"), ids=str)
def test_example_of_the_manual(block, cluster, tmp_path):
    pq.write_table(pa.table({"user_id": [7, 8, 7]}), tmp_path / "a.parquet")
    code = block.text.replace("s3://logs", str(tmp_path)) + "print(top.rows())"
    assert "://" not in code
    environment = {**os.environ, "RAY_ADDRESS": cluster.address}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert "[(2, 7), (1, 8)]" in output


def test_query_files(engines, monkeypatch):
    monkeypatch.chdir(DATA)
    here, on_ray, _ = engines
    for case in (case for path in test_queries.FILES for case in test_queries.read_cases(path)):
        text = "\n".join(case.query)
        if (
            re.search("from", text, re.I)
            and not case.options
            and not re.search("EXPLAIN|SAMPLE", text)
        ):
            expected, actual = answer(here, text), answer(on_ray, text)
            if case.unordered:
                actual[0][1] = test_queries.in_order_of(expected[0][1], actual[0][1])
            assert alike(list(actual[:2]), list(expected[:2])), text


@pytest.mark.parametrize(("kind", "text"), CASES)
def test_many_splits(engines, tables, kind, text):
    here, on_ray, strategy = engines
    expected, actual = (answer(engine, spell(text, tables, kind)) for engine in (here, on_ray))
    assert not isinstance(expected[0], str) and alike(list(actual[:2]), list(expected[:2]))
    assert actual[2] == ("robin" in strategy)


def test_a_flight_service():
    with Service([numbers(first, first + 10) for first in range(0, 50, 10)]) as service:
        assert rows_on_ray(f"{service.source()} | STATS SUM(n)") == [[sum(range(50))]]


@thorough
@pytest.mark.parametrize(("store", "scheme"), [("minio", "s3"), ("azurite", "az"), ("gcs", "gs")])
def test_stores(request, tmp_path, store, scheme):
    server = request.getfixturevalue(store)
    server.put({"t.parquet": encoded("parquet")})
    dataset = {"resource": f"{scheme}://data/t.parquet", "settings": server.options}
    _, catalog = write_catalog(tmp_path / "catalog.json", d=dataset)
    assert rows_on_ray(f"FROM d | {TOTALS}", catalog=catalog) == totals()


@thorough
def test_an_iceberg_catalog(iceberg_catalog):
    client = RestCatalog("test", uri=iceberg_catalog.endpoint)
    client.create_namespace("spread")
    table = client.create_table("spread.t", pa.schema({"n": pa.int64()}))
    for first in range(0, 40, 10):
        table.append(numbers(first, first + 10))
    named = source("iceberg://spread.t", {"catalog": iceberg_catalog.endpoint})
    assert rows_on_ray(f"{named} | STATS SUM(n)") == [[sum(range(40))]]


@thorough
def test_an_index(opensearch):
    opensearch.create("spread", {"n": {"type": "long"}}, ({"n": n} for n in range(999)), shards=4)
    assert rows_on_ray("FROM spread | STATS MEDIAN(n)", es=opensearch.url) == [[499]]
    assert opensearch.open_contexts() == 0


def test_large_states_are_merged_on_the_workers(many_groups, monkeypatch):
    text, expected = many_groups
    merges = []
    carry = esqlake.ray._carry

    def note_merges(settings, call):
        merges.append(sum(bool(item.parcel) for item in call.inputs[: call.input_count]))
        carry(settings, call)

    monkeypatch.setattr(esqlake.ray, "_carry", note_merges)
    assert rows_on_ray(text) == expected
    assert sorted(merges) == [0, 0, 0, 3, 3, 3]
    assert not esqlake.ray._parcels


def test_keys_that_multiply_are_partitioned_in_little_memory(tmp_path):
    lists = [list(range(40))] * 2000
    for name in "ab":
        pq.write_table(
            pa.table({"x": lists, "y": lists, "n": range(2000)}), tmp_path / f"{name}.parquet"
        )
    text = f'FROM "{tmp_path}" | STATS m = MEDIAN(n) BY x, y | STATS COUNT(*) BY m'
    assert rows_on_ray(text, worker_settings={"memory_limit": "64MB"}) == [[1600, 999.5]]


def test_the_module_s_functions(tables, tmp_path):
    text = f"FROM {tables['parquet']} | WHERE id < ? | KEEP id"
    assert esqlake.ray.query(text, [3], pragmas=SPREAD, tasks=2).to_arrow()["id"].to_pylist() == [
        0,
        1,
        2,
    ]
    esqlake.ray.write(text, tmp_path / "out.csv", [2], pragmas=SPREAD)
    assert (tmp_path / "out.csv").read_text().split() == ["id", "0", "1"]


def test_closing_a_result_stops_the_tasks(tables):
    slow = slowed("CASE(id < 3000, 1, 1000)")
    text = f"FROM {tables['parquet']} | {slow} | KEEP id"
    with esqlake.ray.query(text, pragmas=SPREAD):
        eventually(lambda: ray.available_resources().get("CPU", 0) < 3)
    eventually(lambda: ray.available_resources().get("CPU", 0) == 3)


def worker_processes():
    """Those that run a fragment, or else the idle ones. This namespace has no others."""
    titles = {}
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            titles[int(path.parent.name)] = path.read_bytes()
    for start in b"ray::run_fragment", b"ray::IDLE":
        if pids := [pid for pid, title in titles.items() if title.startswith(start)]:
            return pids
    return []


@pytest.mark.parametrize("seed", seeds(2))
def test_harm_at_seeded_moments(cluster, many_groups, monkeypatch, seed):
    """Each of the query's six tasks sends at least two pieces, and a harm precedes one of them."""
    chance = random.Random(seed)
    harm = [signal.SIGKILL, signal.SIGSTOP][seed % 2]
    moments = chance.sample(range(12), chance.choice([1, 2]))
    nodes = chance.sample(list(cluster.worker_nodes), 2) if THOROUGH and seed % 4 > 1 else []
    pieces, fetch, harmed = itertools.count(), esqlake.ray._fetch, []

    def harm_and_fetch(reference, call):
        if (piece := next(pieces)) in moments:
            pids = worker_processes()
            if nodes:
                pids = [nodes[moments.index(piece)].all_processes["raylet"][0].process.pid]
            with contextlib.suppress(ProcessLookupError):
                harmed.append(pid := chance.choice(pids))
                os.kill(pid, harm)
        return fetch(reference, call)

    monkeypatch.setattr(esqlake.ray, "_fetch", harm_and_fetch)
    pragmas = SPREAD | {"node_timeout_ms": 1000}
    outcome, _, _ = answer(esqlake.ray.Engine(pragmas=pragmas, profile=True), many_groups[0])
    for pid in harmed if harm == signal.SIGSTOP else []:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    for node in nodes[: len(moments)]:
        cluster.remove_node(node, allow_graceful=False)
        add_node(cluster)
    assert len(harmed) == len(moments)
    # On a busy machine sound tasks may seem silent, too, and use up a fragment's tries.
    if isinstance(outcome, str):
        assert "silent" in outcome
    else:
        assert outcome[1] == many_groups[1]
    assert not esqlake.ray._parcels


@thorough
def test_a_node_dies_with_states_that_are_yet_to_be_merged(cluster, many_groups, monkeypatch):
    carry = esqlake.ray._carry
    victims = list(cluster.worker_nodes)[:2]
    scans = []

    def kill_before_merging(settings, call):
        if not call.input_count:
            scans.append(call.node)
        elif call.node:
            time.sleep(0.5)
        while call.input_count and not call.node and victims:
            cluster.remove_node(victims.pop(), allow_graceful=False)
        carry(settings, call)

    monkeypatch.setattr(esqlake.ray, "_carry", kill_before_merging)
    assert rows_on_ray(many_groups[0]) == many_groups[1]
    assert len(scans) > 3
    add_node(cluster)
