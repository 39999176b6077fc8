"""Runs the examples in the README and under docs/, on made-up data of the names that they use."""

import contextlib
import gzip
import json
import os
import re
import shlex
import subprocess
from datetime import datetime

import pexpect
import pyarrow as pa
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from flights import certify
from harness import BINARY, DATA, ROOT, TIMEOUT_SECONDS, check_health, run
from manual import blocks
from pyiceberg.catalog.rest import RestCatalog
from remote_files import ranged

from bench.iceberg_writer import TableWriter
from loopback.esqlake import serving
from loopback.proxy import WebServer

COMMANDS = "EVAL|WHERE|STATS|LOOKUP|DISSECT|GROK"
MAKE = re.compile(r"([A-Z_]+=\S+ )*make\b")
PROMPTS = ("esqlake> ", "     ... ")

ROW = {"ts": datetime(2026, 3, 1)} | json.loads("""{
    "service": "web", "status": 500, "bytes": 10, "latency": 2.5, "cached": false, "price": 3.5,
    "url": "/v1/orders/7", "path": "a.gif", "message": "disk full", "client": "10.0.0.1",
    "agent": "2", "stamp": "01/Mar/2026:08:00:00 +0100", "date": "2026-03-01", "region": "EMEA",
    "country": "IT", "http": {"status": 500}, "host": {"name": "a"}}""")
NESTED = pa.Table.from_pylist([ROW])
FLAT = NESTED.drop_columns(["http", "host"])
SALES = pa.table({"region": ["EMEA"], "amount": [1], "product": ["lamp"]})


def encoded(name):
    """The rows in the format of a file's name."""
    sink = pa.BufferOutputStream()
    if ".parquet" in name:
        pq.write_table(NESTED, sink)
    elif ".csv" in name or ".txt" in name:
        pa.csv.write_csv(FLAT, sink, pa.csv.WriteOptions(delimiter="^" if ".txt" in name else ","))
    elif ".arrow" in name:
        with pa.ipc.new_stream(sink, NESTED.schema) as writer:
            writer.write_table(NESTED)
    elif ".orc" in name:
        pa.orc.write_table(NESTED, sink)
    else:
        sink.write(json.dumps(ROW, default=str).encode())
    content = sink.getvalue().to_pybytes()
    if name.endswith(".zst"):
        return pa.compress(content, "zstd", asbytes=True)
    return gzip.compress(content) if name.endswith(".gz") else content


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    names = """logs/year=2026/a.orc logs/a.csv.gz late/a.csv events/a.arrow
        events/a.ndjson.zst events.gz access.csv orders.csv export.txt teams.csv impala.parquet
        warehouse/sales/a.orc web/a.csv.gz archive/a.parquet"""
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encoded(name))
    pq.write_table(
        pa.table({"name": ["web"], "low": [1], "high": [600]}), folder / "ranges.parquet"
    )
    run("-o", "logs/year=2026/a.parquet", 'FROM "late/a.csv"', cwd=folder)
    table = TableWriter(folder / "sales", SALES.schema)
    for _ in range(12):
        table.commit(table.data(SALES))
    requests = json.loads((DATA / "catalog.json").read_text())["datasets"]["requests"]
    requests["resource"] = str(DATA / requests["resource"])
    datasets = {"requests": requests, "orders": {"resource": "orders.csv"}}
    (folder / "catalog.json").write_text(json.dumps({"datasets": datasets}))
    (folder / "token").write_text("not-a-real-token")
    (folder / "examples").symlink_to(ROOT / "examples")
    for made, name in zip(certify(folder), ["cert.pem", "key.pem"]):
        made.rename(folder / name)
    return folder


@pytest.fixture(scope="module")
def stand_ins(folder, minio, gcs, azurite, opensearch, iceberg_catalog):
    """What the examples' addresses become. Every one is on loopback."""

    def keys(options):
        return json.dumps(options)[1:-1]

    table = folder / "sales"
    files = [path for path in table.rglob("*") if path.is_file()]
    minio.put({f"docs/sales/{path.relative_to(table)}": path.read_bytes() for path in files})
    minio.put({f"docs/web/day={day}/a.parquet": encoded(".parquet") for day in (1, 2)})
    gcs.put({"docs/web/a.parquet": encoded(".parquet")})
    azurite.put({"docs/web/a.csv.gz": encoded(".csv.gz")})
    catalog = RestCatalog("docs", uri=iceberg_catalog.endpoint)
    catalog.create_namespace("db")
    catalog.create_table("db.sales", SALES.schema).append(SALES)
    fields = {"@timestamp": {"type": "date"}, "host.name": {"type": "keyword"}}
    opensearch.create("logs-docs", fields, [{"@timestamp": "2020-01-01", "host.name": "a"}])
    (folder / "aws").write_text(
        f"[analytics]\naws_access_key_id={minio.access_key}\n"
        f"aws_secret_access_key={minio.secret_key}\n"
    )
    web = WebServer(lambda request: ranged(request, encoded(".parquet")))
    how = {"protocols": ["http", "flight"], "cwd": folder}
    with serving(BINARY, "--catalog=catalog.json", **how) as server:
        yield {
            "https://host:9200": opensearch.url,
            "http://host:9200": opensearch.url,
            "logs-*": "logs-docs*",
            "https://example.com": web.endpoint,
            "https://catalog.example.com": iceberg_catalog.endpoint,
            "s3://bucket/warehouse/db/": "s3://data/docs/",
            "s3://archive/logs/": "s3://data/docs/web/day=1/",
            "://logs": "://data/docs",
            '"credentials": "key.json"': keys(gcs.options),
            '"account": "acme", "sas_token": "sv=..."': keys(azurite.options),
            "grpc://flights.example.com:8815/sales/2024": f"{server.flight}/orders",
            "grpc+tls://warehouse:443": server.flight,
            "grpc://127.0.0.1:8815": server.flight,
            "http://localhost:9280": server.http,
            "localhost:9280": server.http,
            "/scratch": str(folder),
            '"logs/"': '"archive/"',
        }
    web.close()
    opensearch.drop("logs-docs")


class Reader:
    """Follows an example as a reader would. Its servers stay up until the example ends."""

    def __init__(self, folder, environment, servers):
        self.folder, self.environment, self.servers = folder, environment, servers
        self.node = None

    def shell(self, line, stdin=b"", cwd=None):
        how = {"cwd": cwd or self.folder, "env": self.environment, "timeout": TIMEOUT_SECONDS}
        done = subprocess.run(["sh", "-c", line], input=stdin, capture_output=True, **how)
        check_health(done.returncode, done.stderr.decode())
        return done.returncode, done.stdout.decode(errors="replace") + done.stderr.decode()

    def serve(self, step):
        """On a free port of loopback, whatever address it shows."""
        options = shlex.split(re.sub(r" --(http|flight) \S+", "", step))[2:]
        how = {"protocols": re.findall(r" --(http|flight) ", step) or ["http"], "cwd": self.folder}
        server = self.servers.enter_context(serving(BINARY, *options, **how, **self.environment))
        self.node = server.urls.get("flight")

    def make(self, step):
        """These build, test and measure for minutes, so make only says what it would run."""
        status, output = self.shell(re.sub(r"\bmake\b", "make --dry-run", step, count=1), cwd=ROOT)
        assert status == 0, output
        assert all((ROOT / path).exists() for path in re.findall(r"tests/\w+\.py", step))

    def step(self, step):
        if step.startswith("esqlake serve"):
            return self.serve(step)
        if MAKE.match(step):
            return self.make(step)
        if re.match(COMMANDS, step):
            step = f'FROM "impala.parquet" | {step}'
        stdin = encoded(".arrow" if '"arrow"' in step else ".ndjson")
        if step.startswith(("FROM", "SELECT", "SET", "ROW")):
            step = f"esqlake --catalog catalog.json {shlex.quote(step)}"
        # So little data would stay on the coordinator.
        spread = f"--pragma external_distribution=round_robin --nodes {self.node}"
        step = re.sub(r"--nodes \S+", spread, step)
        command, _, expected = step.partition("\n") if step.startswith("$ ") else (step, "", "")
        status, output = self.shell(command.removeprefix("$ "), stdin)
        if expected:
            assert output == expected
        else:
            assert status == 0 and not re.search('"error"|warning: .*node', output), step + output

    def repl(self, text):
        command, *lines = text.splitlines()
        how = {"cwd": self.folder, "env": self.environment, "timeout": TIMEOUT_SECONDS}
        arguments = ["-c", f"exec {command.removeprefix('$ ')}"]
        with pexpect.spawn("sh", arguments, encoding="utf-8", **how) as repl:
            for line in [*lines, "esqlake> .quit"]:
                (prompt,) = filter(line.startswith, PROMPTS)
                repl.expect_exact(prompt)
                assert "error" not in repl.before
                repl.sendline(line.removeprefix(prompt))
            repl.expect(pexpect.EOF)
        assert repl.exitstatus == 0
        for name in re.findall(r"\.save (\S+)", text):
            assert (self.folder / name).stat().st_size


@pytest.fixture
def reader(folder, minio):
    environment = {
        **os.environ,
        "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
        "TERM": "xterm",
        "MAKEFLAGS": "",
        "ESQLAKE_HISTORY": "",
        "SSL_CERT_FILE": str(folder / "cert.pem"),
        "AWS_ENDPOINT_URL": minio.endpoint,
        "AWS_SHARED_CREDENTIALS_FILE": str(folder / "aws"),
        "AWS_PROFILE": "analytics",
    }
    environment.pop("ESQLAKE_TOKEN", None)
    with contextlib.ExitStack() as servers:
        yield Reader(folder, environment, servers)


@pytest.mark.parametrize("block", blocks("general"), ids=str)
def test_example(block, stand_ins, reader, folder):
    text = block.text
    for shown, real in stand_ins.items():
        text = text.replace(shown, real)
    named = re.findall(r"(?:https?|grpc\S*)://([^/:\s]+)", re.sub(r"--nodes \S+", "", text))
    assert set(named) <= {"127.0.0.1"}
    if block.language == "python":
        exec(text, {})
    elif block.language == "json":
        (folder / "shown.json").write_text(text.replace('";"', '","'))
        reader.step("esqlake --catalog shown.json 'FROM logs-web | SORT @timestamp'")
    elif PROMPTS[0] in text:
        reader.repl(text)
    else:
        starts = r"\$ " if block.language == "console" else r"[A-Za-z]"
        before, *steps = re.split(rf"^(?={starts})", text, flags=re.M)
        assert block.language in ("", "sh", "console") and steps and not before, (
            "no test runs this block: if it is grammar or output, fence it as text"
        )
        for step in steps:
            reader.step(step)
