"""A server's clients read its datasets and what lies under --allow, by whatever way they ask."""

import json
import os
import threading

import pyarrow as pa
import pytest
from harness import BINARY
from pyarrow import flight
from remote_files import ranged, source

from bench.iceberg_writer import TableWriter
from loopback.esqlake import serving
from loopback.proxy import Reply, WebServer

PUBLIC, PRIVATE = b"n\n1\n", b"n\n666\n"


def write_table(folder, data_from=None):
    rows = pa.table({"n": [666 if "private" in folder.parts else 1]})
    table = TableWriter(folder, rows.schema)
    entry = data_from or table.data(rows)
    table.commit(entry)
    return entry


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("access")
    for name in ["open/a.csv", "open/sub/b.csv", "named/c.csv", "planted/c.csv", "one.csv"]:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(PUBLIC)
    for name in ["private/a.csv", "open2/a.csv", "named/other.txt"]:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(PRIVATE)
    links = {
        "open/sub/inner.tsv": "../a.csv",
        "open/links/file.csv": "../../private/a.csv",
        "open/links/folder": "../../private",
        "planted/link.csv": "../private/a.csv",
        "shortcut": "open",
    }
    for name, target in links.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).symlink_to(target)
    hidden = write_table(root / "private/table")
    write_table(root / "open/table")
    write_table(root / "named_table")
    write_table(root / "open/astray", hidden)
    write_table(root / "planted_table", hidden)
    return root


@pytest.fixture(scope="module")
def site(root):
    def answer(request):
        if target := request.query.get("to"):
            return Reply(302, headers={"location": target})
        if request.path.startswith("/open/astray/"):
            return ranged(request, (root / request.path[1:]).read_bytes())
        return ranged(request, PUBLIC if request.path == "/open/a.csv" else PRIVATE)

    server = WebServer(answer)
    yield server
    server.close()


@pytest.fixture(scope="module")
def elsewhere():
    server = WebServer(lambda request: ranged(request, PRIVATE))
    yield server
    server.close()


@pytest.fixture(scope="module")
def ask(root, site, elsewhere, minio):
    minio.put({"access/open/a.csv": PUBLIC, "access/private/a.csv": PRIVATE})
    resources = {
        "named": "named/*.csv",
        "one": "one.csv",
        "absent": "absent.csv",
        "planted": "planted",
        "named_table": "named_table/metadata/v1.metadata.json",
        "planted_table": "planted_table",
    }
    datasets = {name: {"resource": resource} for name, resource in resources.items()}
    (root / "catalog.json").write_text(json.dumps({"datasets": datasets}))
    allowed = ["shortcut", f"{site.endpoint}/open/", "s3://data/access/open"]
    allowed += [f"es+{elsewhere.endpoint}/logs", f"grpc://127.0.0.1:{elsewhere.port}/sales"]
    options = ["--catalog=catalog.json", *(f"--allow={prefix}" for prefix in allowed)]
    store = {
        "AWS_ENDPOINT_URL": minio.endpoint,
        "AWS_ACCESS_KEY_ID": minio.access_key,
        "AWS_SECRET_ACCESS_KEY": minio.secret_key,
    }
    with (
        serving(BINARY, *options, protocols=["flight"], cwd=root, **store) as server,
        flight.connect(server.flight) as client,
    ):
        yield lambda text: client.do_get(flight.Ticket(text)).read_all()["n"].to_pylist()


@pytest.fixture
def spell(root, site, elsewhere):
    def spell(text):
        places = {"ROOT": root, "SITE": site.endpoint, "ELSEWHERE": elsewhere.endpoint}
        for name, place in {**places, "PORT": elsewhere.port}.items():
            text = text.replace(name, str(place))
        return text

    return spell


@pytest.mark.parametrize(
    "location",
    [
        "open/a.csv",
        "shortcut/a.csv",
        "file://ROOT/open/*.csv",
        "ROOT/open/sub/../a.csv",
        "open/sub/inner.tsv",
        "open/table",
        "named",
        "one",
        "named_table",
        "SITE/open/a.csv",
        "SITE/open/moved.csv?to=/open/a.csv",
        "s3://data/access/open",
    ],
)
def test_what_is_allowed_reads(ask, spell, location):
    assert ask(source(spell(location))) == [1]


@pytest.mark.parametrize(
    "location",
    [
        "private/a.csv",
        "private/absent.csv",
        "open2/a.csv",
        "open/../private/a.csv",
        "file://ROOT/open/sub/../../private/a.csv",
        "private/../open/a.csv",
        "open/a.csv,private/a.csv",
        "{open,private}/a.csv",
        "*/a.csv",
        "open/links/file.csv",
        "open/links/folder/a.csv",
        "open/links/folder/../one.csv",
        "open/links/*.csv",
        "open/links/**/a.csv",
        "named/c.csv",
        "named/other.txt",
        "-",
        "~/a.csv",
        "planted",
        "open/astray",
        "planted_table",
        "SITE/open/astray/metadata/v1.metadata.json",
        "SITE/private/a.csv",
        "SITE/open2/a.csv",
        "SITE/open/../private/a.csv",
        "SITE/open/%2e%2E/private/a.csv",
        "SITE/open/%252e.%2fprivate/a.csv",
        "SITE/open/..;/private/a.csv",
        "SITE/open/moved.csv?to=/private/a.csv",
        "SITE/open/moved.csv?to=ELSEWHERE/open/a.csv",
        "SITE@127.0.0.1:PORT/open/a.csv",
        "ELSEWHERE/open/a.csv",
        "s3://data/access/private/a.csv",
        "s3://data/access/*/a.csv",
        "s3://data/access/open/../private/a.csv",
        "iceberg://db/table",
        "es+ELSEWHERE/secrets",
        "es+ELSEWHERE/logs*",
        "es+ELSEWHERE/logs%2Csecrets",
        "es+ELSEWHERE/logs?*,secrets",
        "es+ELSEWHERE/logs#*,secrets",
        "es+ELSEWHERE/logs/../secrets",
        "grpc://127.0.0.1:PORT/sales2",
        "grpc://127.0.0.1:PORT/sales?x",
    ],
)
def test_the_rest_is_denied(ask, spell, site, elsewhere, location):
    with pytest.raises(flight.FlightUnauthorizedError, match="access is denied"):
        ask(source(spell(location)))
    assert not elsewhere.requests
    assert all(request.path.startswith("/open/") for request in site.requests)
    assert not any(".." in request.path for request in site.requests)


@pytest.mark.parametrize(
    "text",
    [
        'ROW n = 1 | LOOKUP JOIN "private/a.csv" ON n',
        'FROM one, (FROM "private/a.csv")',
        'EXPLAIN FROM "private/a.csv"',
        "SELECT * FROM 'private/a.csv'",
    ],
)
def test_every_way_to_name_a_source_is_checked(ask, text):
    with pytest.raises(flight.FlightUnauthorizedError, match="access is denied"):
        ask(text)


@pytest.mark.parametrize(
    ("location", "option"),
    [
        ("s3://data/access/open/a.csv", "endpoint"),
        ("s3://data/access/open/a.csv", "role_arn"),
        ("SITE/open/a.csv", "ca_file"),
    ],
)
def test_clients_set_no_option_of_a_store(ask, spell, elsewhere, location, option):
    with pytest.raises(flight.FlightUnauthorizedError, match=rf"option \[{option}\] is not"):
        ask(source(spell(location), {option: elsewhere.endpoint}))
    assert not elsewhere.requests


def test_clients_set_options_of_formats_and_tables(ask):
    assert ask(source("open/a.csv", delimiter=";")) == [1]
    assert ask(source("named_table", snapshot_id=1)) == [1]


def test_a_dataset_that_is_absent_says_so(ask):
    with pytest.raises(pa.ArrowException, match="no file matches"):
        ask("FROM absent")


def test_a_link_that_is_swapped_in_never_leaks(ask, root):
    """The two files have one size and time, so only where the descriptor leads tells them apart."""
    place, spare = root / "open/swapped.txt", root / "open/spare.txt"
    (root / "open/twin.txt").write_bytes(b"n\n111\n")
    for name in ["open/twin.txt", "private/a.csv"]:
        os.utime(root / name, ns=(10**18, 10**18))
    done = threading.Event()

    def swap():
        while not done.is_set():
            for target in ["twin.txt", "../private/a.csv"]:
                spare.symlink_to(target)
                spare.replace(place)

    swapper = threading.Thread(target=swap)
    swapper.start()
    answers = set()
    try:
        for _ in range(200):
            try:
                answers.update(ask(source("open/swapped.txt", format="csv")))
            except pa.ArrowException:
                answers.add(None)
    finally:
        done.set()
        swapper.join()
    assert answers <= {111, None}
