"""Runs the examples in the README and under docs/, on made-up data of the names that they use."""

import gzip
import json
import os
import re
import shlex
import subprocess
from datetime import datetime

import pyarrow as pa
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from flights import certify
from harness import BINARY, DATA, ROOT, TIMEOUT_SECONDS, check_health, run
from pyarrow import flight
from pyiceberg.catalog.rest import RestCatalog
from remote_files import ranged

from bench.iceberg_writer import TableWriter
from loopback.esqlake import serving
from loopback.proxy import WebServer

BLOCK = re.compile(r"^```(\w*)\n((?:.*\n)*?)```|(?<=\n\n)((?:    .*\n)+)", re.M)
COMMANDS = "EVAL|WHERE|STATS|LOOKUP|DISSECT|GROK"

# What does not run here: outputs, synopses, the project's own targets, and what other tests run.
OUTPUTS = ("text ->", '{"', "[##", "error:", "warning:", "formats =", "id:long,")
SYNOPSES = ("esqlake [options]", "[WITH ", "SET time_zone")
TARGETS = re.compile(r"([A-Z_]+=\S+ )*(make|pip|python -m bench)\b")
RUN_ELSEWHERE = ("c-api.md", "plugins.md", "python.md", "repl.md", "install.md", "distributed.md")

ROW = {"ts": datetime(2026, 3, 1)} | json.loads("""{
    "service": "web", "status": 500, "bytes": 10, "latency": 2.5, "cached": false, "price": 3.5,
    "url": "/v1/orders/7", "path": "a.gif", "message": "disk full", "client": "10.0.0.1",
    "agent": "2", "stamp": "01/Mar/2026:08:00:00 +0100", "date": "2026-03-01", "region": "EMEA",
    "country": "IT", "http": {"status": 500}, "host": {"name": "a"}}""")
NESTED = pa.Table.from_pylist([ROW])
FLAT = NESTED.drop_columns(["http", "host"])
SALES = pa.table({"region": ["EMEA"], "amount": [1], "product": ["lamp"]})


def blocks():
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        for language, fenced, indented in BLOCK.findall(page.read_text()):
            text = fenced or re.sub(r"^    ", "", indented, flags=re.M)
            is_example = not (text.startswith(OUTPUTS + SYNOPSES) or TARGETS.match(text))
            if is_example and page.name not in (*RUN_ELSEWHERE, "functions.md"):
                yield pytest.param(language, text, id=f"{page.stem}-{text.split()[0]}")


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
    minio.put({"docs/web/day=1/a.parquet": encoded(".parquet")})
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
            "logs-*": "logs-docs*",
            "https://example.com": web.endpoint,
            "https://catalog.example.com": iceberg_catalog.endpoint,
            "s3://bucket/warehouse/db/": "s3://data/docs/",
            "s3://archive/logs/": "s3://data/docs/web/day=1/",
            "://logs/": "://data/docs/",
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


@pytest.fixture
def shell(folder, minio):
    environment = {
        **os.environ,
        "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
        "AWS_ENDPOINT_URL": minio.endpoint,
        "AWS_SHARED_CREDENTIALS_FILE": str(folder / "aws"),
        "AWS_PROFILE": "analytics",
    }

    def shell(line, stdin=b""):
        how = {"cwd": folder, "env": environment, "timeout": TIMEOUT_SECONDS}
        done = subprocess.run(["sh", "-c", line], input=stdin, capture_output=True, **how)
        check_health(done.returncode, done.stderr.decode())
        return done.returncode, done.stdout.decode(errors="replace") + done.stderr.decode()

    return shell


def run_step(step, shell, folder):
    if step.startswith("esqlake serve"):
        options = re.sub(r" --(http|flight) \S+", "", step)
        with serving(BINARY, *shlex.split(options)[2:], cwd=folder):
            return
    if re.match(COMMANDS, step):
        step = f'FROM "impala.parquet" | {step}'
    stdin = encoded(".arrow" if '"arrow"' in step else ".ndjson")
    if step.startswith(("FROM", "SELECT")):
        step = f"esqlake --catalog catalog.json {shlex.quote(step)}"
    command, _, expected = step.partition("\n") if step.startswith("$ ") else (step, "", "")
    status, output = shell(command.removeprefix("$ "), stdin)
    if expected:
        assert output == expected
    else:
        assert status == 0 and '"error"' not in output, f"{step}\n{output}"


@pytest.mark.parametrize(("language", "text"), list(blocks()))
def test_example(language, text, stand_ins, shell, folder):
    for shown, real in stand_ins.items():
        text = text.replace(shown, real)
    assert set(re.findall(r"(?:https?|grpc\S*)://([^/:\s]+)", text)) <= {"127.0.0.1"}
    if language == "python":
        with flight.connect(stand_ins["grpc://127.0.0.1:8815"]) as client:
            exec(text, {"flight": flight, "client": client})
    elif language == "json":
        (folder / "shown.json").write_text(text.replace('";"', '","'))
        run_step("esqlake --catalog shown.json 'FROM logs-web | SORT @timestamp'", shell, folder)
    else:
        starts = r"\$ " if language == "console" else r"[A-Za-z]"
        for step in re.split(rf"^(?={starts})", text, flags=re.M)[1:]:
            run_step(step, shell, folder)
