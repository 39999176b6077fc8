"""The servers and files that tests share. Each is made when a test first asks for it."""

import os
import socket
import ssl

import pytest
from flights import certify
from served import Gate, write_large

from loopback import clusters, isolate_from_clouds, servers
from loopback.proxy import WebServer

isolate_from_clouds()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A module stays in one process, and so do all those that share the slowest server."""
    on_cluster = {item.path for item in items if "opensearch" in item.fixturenames}
    for item in items:
        item.add_marker(
            pytest.mark.xdist_group("cluster" if item.path in on_cluster else item.path.stem)
        )


def serve(start):
    try:
        with start as server:
            yield server
    except servers.NotInstalled as reason:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(reason))


@pytest.fixture(scope="session")
def minio():
    yield from serve(servers.minio())


@pytest.fixture(scope="session")
def minio_in_europe():
    yield from serve(servers.minio(region="eu-west-3"))


@pytest.fixture(scope="session")
def azurite():
    yield from serve(servers.azurite())


@pytest.fixture(scope="session")
def gcs():
    yield from serve(servers.gcs_emulator())


@pytest.fixture(scope="session")
def opensearch():
    """$ESQLAKE_TEST_CLUSTER names another server, or is the URL of one."""
    yield from serve(clusters.by_name(os.environ.get("ESQLAKE_TEST_CLUSTER", "opensearch")))


@pytest.fixture(scope="session")
def iceberg_catalog(tmp_path_factory):
    yield from serve(servers.iceberg_catalog(tmp_path_factory.mktemp("warehouse")))


@pytest.fixture(scope="session")
def flight_jdbc_driver():
    yield from serve(servers.flight_jdbc_driver())


@pytest.fixture(scope="session")
def elasticsearch_js():
    yield from serve(servers.elasticsearch_js())


@pytest.fixture(scope="session")
def certified(tmp_path_factory):
    """A server's TLS settings, and its self-signed certificate for 127.0.0.1."""
    certificate, key = certify(tmp_path_factory.mktemp("tls"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, str(certificate)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="module")
def large(folder):
    return write_large(folder)


@pytest.fixture
def gate():
    with Gate() as started:
        yield started


@pytest.fixture(scope="module")
def shared_gate():
    """For a server that lasts as long as its module."""
    with Gate() as started:
        yield started


@pytest.fixture
def web():
    """Starts a server for a function from a Request to a Reply."""
    started = []

    def start(handler, tls=None):
        started.append(WebServer(handler, tls))
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture
def closed_port():
    """It is ours, and refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
