"""Data nodes that die, freeze, lie or refuse. ESQLAKE_SEEDS=0-199 makes the long run."""

import contextlib
import json
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from flights import certify
from harness import (
    BINARY,
    SANITIZED,
    check_health,
    query,
    query_error,
    run_query,
    seeds,
    signals_the_command,
)
from meddler import Meddler, send_fragment
from remote_files import ranged
from served import Gate, eventually, metric, post
from spread_tables import slowed, was_distributed, write_catalog

from bench.iceberg_writer import TableWriter
from loopback.esqlake import serving
from loopback.nodes import Link, data_nodes, node_list

SPREAD = "--pragma=external_distribution=round_robin"
PARTIAL = "--pragma=allow_partial_results=true"
FILES, ROWS_PER_FILE = 12, 5000
ROWS = FILES * ROWS_PER_FILE


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numbers")
    for number in range(FILES):
        ids = range(number * ROWS_PER_FILE, (number + 1) * ROWS_PER_FILE)
        pq.write_table(pa.table({"id": ids}), folder / f"{number:02}.parquet", row_group_size=1000)
    return folder


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with data_nodes(BINARY, 2, "--allow", tmp_path_factory.getbasetemp(), "--threads=1") as nodes:
        yield nodes


@pytest.fixture
def nobody(closed_port):
    return f"grpc://127.0.0.1:{closed_port}"


def capture_fragments(node, text, *options):
    fragments = []
    with Meddler(node, lambda fragment: fragments.append(fragment) or fragment) as meddler:
        query(text, node_list([meddler]), SPREAD, *options)
    return fragments


def mutated(data, chance):
    place = chance.randrange(len(data))
    filling = chance.choice([b"", b"\0", b"\1", b"\xff" * 9, chance.randbytes(1)])
    return data[:place] + filling + data[place + chance.choice([len(filling), 1]) :]


def cpu_seconds(node):
    fields = Path(f"/proc/{node.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def is_idle(nodes):
    before = sum(map(cpu_seconds, nodes))
    time.sleep(0.3)
    return sum(map(cpu_seconds, nodes)) == before


# ---- Lost nodes


@contextlib.contextmanager
def mortal_nodes(count, folder):
    try:
        with data_nodes(BINARY, count, "--allow", folder) as nodes:
            yield nodes
            for node in nodes:
                node.process.send_signal(signal.SIGCONT)
    except RuntimeError as ending:
        if f"ended with {-signal.SIGKILL}:" not in str(ending):
            raise


def kill(node, link):
    node.process.kill()
    link.cut()


def freeze(node, link):
    node.process.send_signal(signal.SIGSTOP)


# Each query, the bytes that a node sends for it, and the ids that its answer counts.
TRIALS = [
    ("KEEP id", 170_000, lambda rows: [row[0] for row in rows]),
    (
        "STATS n = COUNT(*), m = MEDIAN(id) BY id | SORT id",
        700_000,
        lambda rows: [row[2] for row in rows for _ in range(row[0])],
    ),
    (
        "STATS n = COUNT(*) BY file = id / 1000 | SORT file",
        1500,
        lambda rows: [file * 1000 + i for n, file in rows for i in range(n)],
    ),
]
HARMS = [kill, freeze, lambda _, link: link.cut(), lambda _, link: link.silence()]


@pytest.mark.parametrize("seed", seeds(12)[:4] if SANITIZED else seeds(12))
def test_nodes_harmed_at_seeded_moments(folder, seed):
    chance = random.Random(seed)
    rest, reply_bytes, ids_of = chance.choice(TRIALS)
    harmed = chance.sample(range(3), chance.choice([1, 2, 3, 3]))
    options = ["--pragma=node_timeout_ms=300", *chance.choice([[], [PARTIAL]])]
    strategy = chance.choice(["round_robin", "weighted_round_robin"])
    with mortal_nodes(3, folder) as nodes, contextlib.ExitStack() as stack:
        links = [Link(node.flight) for node in nodes]
        for number, (node, link) in enumerate(zip(nodes, links)):
            stack.callback(link.close)
            if number in harmed:
                harm = chance.choice(HARMS)
                link.allowance = chance.randrange(reply_bytes)
                link.trip = lambda link, node=node, harm=harm: harm(node, link)
        options += [node_list(links), f"--pragma=external_distribution={strategy}"]
        done = run_query(f'FROM "{folder}" | {rest}', *options)
    if done.returncode == 1:
        assert "no node could finish" in done.stderr and PARTIAL not in options
    else:
        reply = json.loads(done.stdout)
        ids = ids_of(reply["values"])
        assert (done.returncode, reply["is_partial"]) in [(0, False), (3, True)]
        if done.returncode == 0:
            assert ids == list(range(ROWS))
        else:
            lost = int(
                done.stderr.split("the result is partial: no node could finish ")[1].split()[0]
            )
            assert PARTIAL in options
            assert ids == sorted(set(ids)) and len(ids) == ROWS - lost * 1000
    # On a busy machine a sound node may seem silent, too.
    assert done.returncode == 0 or len(harmed) == 3 or "silent" in done.stderr


def test_a_node_that_is_down(folder, nodes, nobody):
    result = query(
        f'FROM "{folder}" | STATS SUM(id)', f"--nodes={nobody},{nodes[0].flight}", SPREAD
    )
    assert result.rows == [[sum(range(ROWS))]]
    assert [nobody in warning for warning in result.warnings] == [True]


def test_no_node_at_all(folder, nobody):
    text = f'FROM "{folder}/00.parquet" | STATS n = COUNT(id + 1)'
    assert f"5 splits ({folder}/00.parquet split 0, " in query_error(
        text, "--nodes", nobody, SPREAD
    )
    done = run_query(text, "--nodes", nobody, SPREAD, PARTIAL)
    reply = json.loads(done.stdout)
    assert (done.returncode, reply["is_partial"], reply["values"]) == (3, True, [[0]])
    assert "warning: the result is partial" in done.stderr and "split 0" in done.stderr


def test_a_server_gives_a_partial_result_only_where_its_client_can_tell(folder, nobody):
    text = f'FROM "{folder}/00.parquet" | STATS n = COUNT(id + 1)'
    options = ["--allow", folder, "--nodes", nobody, SPREAD, PARTIAL]
    with serving(BINARY, *options, protocols=["http", "flight"]) as server:
        assert post(server, text).json["is_partial"]
        assert "no node could finish" in post(server, text, "format=csv").reason(500)
        for asked in (
            post(server, text, "format=csv&allow_partial_results"),
            post(server, text, "format=csv", pragma={"allow_partial_results": True}),
        ):
            assert asked.headers["X-Esqlake-Is-Partial"] == "true"
        assert "no node could finish" in query_error(
            f'FROM "{server.flight}" WITH {json.dumps({"command": text})}'
        )


def test_the_coordinator_s_lack_of_memory_is_no_lost_node(folder, nodes):
    text = f'FROM "{folder}/00.parquet" | EVAL wide = REPEAT(id::keyword, 1000)'
    for limit in "500KB", "1500KB", "3MB":
        message = query_error(text, node_list(nodes), SPREAD, PARTIAL, "--memory-limit", limit)
        assert message.startswith("error: out of memory")


@pytest.mark.skipif(SANITIZED, reason="slow")
def test_a_slow_node_is_not_a_stalled_one(folder, nodes):
    text = f'FROM "{folder}" | WHERE id < 1000 | {slowed(20)} | STATS COUNT(*)'
    result = query(text, node_list(nodes), SPREAD, "--pragma=node_timeout_ms=400")
    assert (result.rows, result.warnings) == ([[1000]], [])


def test_a_busy_node_is_not_a_lost_one(folder):
    text = f'FROM "{folder}/00.parquet" | STATS MAX(id + 1)'
    limits = ["--max-running=1", "--max-queued=1", "--allow", folder]
    with (
        ThreadPoolExecutor() as pool,
        Gate() as gate,
        serving(BINARY, *gate.options, *limits, protocols=["http", "flight"]) as node,
    ):
        options = [node_list([node]), SPREAD, "--pragma=node_timeout_ms=700"]
        pool.submit(post, node, gate.query)
        eventually(lambda: metric(node, "queries_running") == 1)
        waiting = pool.submit(query, text, *options)
        eventually(lambda: metric(node, "queries_queued") == 1)
        assert "the server is busy" in query_error(text, *options)
        time.sleep(1)
        gate.opened.set()
        assert (waiting.result().rows, waiting.result().warnings) == ([[ROWS_PER_FILE]], [])


@signals_the_command
def test_cancelling_stops_the_nodes(folder, nodes):
    text = f'FROM "{folder}" | {slowed(1000)} | STATS COUNT(*)'
    before = [cpu_seconds(node) for node in nodes]
    command = [BINARY, node_list(nodes), SPREAD, text]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: all(cpu_seconds(n) > start + 0.05 for n, start in zip(nodes, before)))
        process.send_signal(signal.SIGINT)
        check_health(0, process.communicate()[1])
    eventually(lambda: is_idle(nodes))


def test_a_met_limit_stops_the_nodes(folder, nodes):
    slow = slowed("CASE(id < 5000, 1, 1000)")
    text = f'FROM "{folder}" | {slow} | LIMIT 4000 | STATS MAX(id)'
    assert query(text, node_list(nodes), SPREAD).rows == [[3999]]
    eventually(lambda: is_idle(nodes))


# ---- The coordinator's view


def test_a_file_that_changes_meanwhile(nodes, tmp_path):
    (tmp_path / "t.csv").write_text("n\n1\n")

    def change(fragment):
        (tmp_path / "t.csv").write_text("n\n1\n2\n")
        return fragment

    with Meddler(nodes[0], change) as meddler:
        message = query_error(f'FROM "{tmp_path}/t.csv"', node_list([meddler]), SPREAD)
    assert "t.csv: the file has changed" in message


def test_commits_and_new_files_meanwhile(nodes, tmp_path):
    rows = pa.table({"n": [1, 2]})
    table = TableWriter(tmp_path / "table", rows.schema)
    table.commit(table.data(rows))
    table.save()
    pq.write_table(rows, tmp_path / "0.parquet")

    def add_rows(fragment):
        table.commit(table.data(rows))
        table.save()
        pq.write_table(rows, tmp_path / f"{table.file_count}.parquet")
        return fragment

    with Meddler(nodes[0], add_rows) as meddler:
        text = f'FROM "{tmp_path}/table", "{tmp_path}/*.parquet" | STATS SUM(n)'
        assert query(text, node_list([meddler]), SPREAD).rows == [[6]]
    assert query(text).rows == [[12]]


# ---- Trust


def test_the_token_and_tls(folder, tmp_path):
    certificate, key = certify(tmp_path)
    token = "a-token-of-sufficient-length-0123456789"
    secure = ["--allow", folder, "--tls-cert", certificate, "--tls-key", key]
    with data_nodes(BINARY, 1, *secure, ESQLAKE_TOKEN=token) as nodes:
        text = f'FROM "{folder}" | STATS MAX(id + 1)'
        options = [node_list(nodes), SPREAD, f"--node-option=ca_file={certificate}"]
        (tmp_path / "token").write_text(f"{token}\n")
        assert query(text, *options, f"--node-option=token_file={tmp_path}/token").rows == [[ROWS]]
        assert query(text, *options, env={**os.environ, "ESQLAKE_TOKEN": token}).rows == [[ROWS]]
        message = query_error(text, *options, f"--node-option=token=wrong-{token}")
        assert "token" in message and token not in message
        assert "certificate" in query_error(text, *options[:2], f"--node-option=token={token}")


def test_a_node_reads_only_what_it_allows(folder, tmp_path):
    (tmp_path / "secret.csv").write_text("id,word\n1,hidden\n")
    own = write_catalog(tmp_path / "own.json", d={"resource": str(folder)})
    forged = write_catalog(tmp_path / "forged.json", d={"resource": "secret.csv"})
    with data_nodes(BINARY, 1, *own) as nodes:
        options = [node_list(nodes), SPREAD, PARTIAL]
        assert query("FROM d | STATS MAX(id + 1)", *options, *own).rows == [[ROWS]]
        for text, catalog in [
            ("FROM d", forged),
            (f'FROM "{folder}"', own),
            (f'FROM d | LOOKUP JOIN "{tmp_path}/secret.csv" ON id', own),
        ]:
            assert "access is denied" in query_error(text, *options, *catalog)


def test_a_dataset_s_name_opens_only_its_own_files(tmp_path):
    for name in "a1.csv", "b/c/a2.csv", "a3.csv/part.csv", "secret.csv", "b/c/secret.csv":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("n\n1\n")
    resources = {"flat": "a*.csv", "deep": "**/a?.csv", "braced": "{a1,b/c/a2}.csv", "one": "b/"}
    datasets = {name: {"resource": resource} for name, resource in resources.items()}
    own = write_catalog(tmp_path / "own.json", **datasets)
    with data_nodes(BINARY, 1, *own) as nodes:
        options = [node_list(nodes), SPREAD]
        for name, files in {"flat": 2, "deep": 3, "braced": 2, "one": 2}.items():
            text = f"FROM {name} | STATS SUM(n)"
            result = query(text, *options, "--catalog=../../own.json", cwd=tmp_path / "b/c")
            assert result.rows == [[files]] and was_distributed(result.profile)
        for name, resource in [
            ("flat", "secret.csv"),
            ("flat", "b/c/a2.csv"),
            ("flat", "a3.csv/../secret.csv"),
            ("deep", "b/c/*.csv"),
            ("braced", "a1.csv,secret.csv"),
        ]:
            forged = write_catalog(tmp_path / "forged.json", **{name: {"resource": resource}})
            assert "access is denied" in query_error(f"FROM {name}", *options, *forged), resource


def test_a_node_s_credentials_go_only_where_they_belong(web, tmp_path):
    heard = []

    def answer(request):
        heard.append(request.headers.get("authorization"))
        return ranged(request, b"n\n1\n")

    private, public = web(answer).endpoint, web(answer).endpoint
    dataset = {"resource": f"{private}/t.csv", "settings": {"bearer_token": "hush"}}
    own = write_catalog(tmp_path / "own.json", d=dataset)
    forged = write_catalog(tmp_path / "forged.json", d={"resource": f"{public}/t.csv"})
    cluster = ["--es", private, "--es-option=bearer_token=hush"]
    with data_nodes(BINARY, 1, *own, *cluster, "--allow", public) as nodes:
        assert query("FROM d", node_list(nodes), SPREAD, *own).rows == [[1]]
        assert set(heard) == {"Bearer hush"}
        heard.clear()
        (fragment,) = capture_fragments(nodes[0], "FROM d", *forged)
        # One of these says that the file is an index of the node's cluster.
        for place in (place for place, byte in enumerate(fragment) if byte == 0):
            send_fragment(nodes[0], fragment[:place] + b"\1" + fragment[place + 1 :])
        assert set(heard) == {None}


def test_a_fragment_holds_no_secret(folder, nodes, tmp_path):
    text = f"""FROM "{folder}" // WITH {{"secret_key": "hush-1"}}
        | WHERE id > ?least /* https://me:hush-2@host/ */ | STATS COUNT(*)"""
    fragments = capture_fragments(nodes[0], text, "--param=least=5", "--param=unused=hush-3")
    assert fragments and not any(b"hush" in fragment for fragment in fragments)


def test_a_query_with_credentials_stays_at_home(folder, nodes, web):
    url = web(lambda request: ranged(request, b"id,word\n1,one\n")).endpoint
    for lookup, parameters in [
        (f'"{url}/t.csv" WITH {{"bearer_token": "hush"}}', []),
        (f'"{url}/t.csv" WITH {{"bearer_token": ?t}}', ["--param=t=hush"]),
        (f'"{url}/t.csv?signature=hush"', []),
    ]:
        text = f'FROM "{folder}" | LOOKUP JOIN {lookup} ON id | STATS COUNT(word)'
        result = query(text, node_list(nodes), SPREAD, *parameters)
        assert result.rows == [[1]] and not was_distributed(result.profile)


VARIED = """METADATA _file.name | WHERE id > ?least | EVAL word = id::keyword | STATS COUNT(*),
    VALUES(word), TOP(id, 2, "asc", word), MEDIAN(id), COUNT_DISTINCT(id) BY _file.name"""


def test_damaged_fragments(folder, nodes):
    text = f'FROM "{folder}/00.parquet" {VARIED}'
    (fragment,) = capture_fragments(nodes[0], text, "--param=least=4990")
    chance = random.Random(0)
    replies = [send_fragment(nodes[0], mutated(fragment, chance)) for _ in range(300)]
    assert any(b"the fragment is damaged" in reply for reply in replies)
    assert b"of release" in send_fragment(nodes[0], fragment.replace(b"fragment 1", b"fragment 2"))
    assert b"4999" in send_fragment(nodes[0], fragment)


def test_damaged_replies(folder, nodes):
    text = f'FROM "{folder}/00.parquet" {VARIED}'
    chance = random.Random(0)
    with Meddler(nodes[0], on_reply=lambda reply: mutated(reply, chance)) as meddler:
        options = [node_list([meddler]), SPREAD, "--param=least=4990"]
        assert {run_query(text, *options).returncode for _ in range(20 if SANITIZED else 60)} == {
            0,
            1,
        }


def test_a_reply_with_a_message_missing(folder, nodes):
    def without_rows(reply):
        messages = []
        while reply:
            size = 16 + int.from_bytes(reply[:4], "little")
            messages.append(reply[:size])
            reply = reply[size:]
        return messages[-1]

    with Meddler(nodes[0], on_reply=without_rows) as meddler:
        assert "its reply is damaged" in query_error(
            f'FROM "{folder}"', node_list([meddler]), SPREAD
        )


def test_a_failure_without_a_reason(nodes, tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"n": range(100)}), path)
    path.write_bytes(path.read_bytes()[:4] + b"\xff" * 40 + path.read_bytes()[44:])
    name = bytes(path)
    with Meddler(nodes[0], on_reply=lambda reply: reply.replace(name, bytes(len(name)))) as meddler:
        message = query_error(f'FROM "{path}" | STATS SUM(n)', node_list([meddler]), SPREAD)
    assert f"{meddler.flight}: it has failed, and gives no reason" in message
