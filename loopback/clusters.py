"""Starts a search cluster of one node, and fills its indices."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import tempfile
import urllib.error
import urllib.request
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loopback.servers import SERVERS, free_port, installed, running

NOBODY = 65534
AS_NOBODY = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
DOCUMENTS_PER_BULK = 10_000


@dataclass(frozen=True)
class Cluster:
    url: str

    def call(self, method: str, path: str, body: Any = None) -> Any:
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, content, headers, method=method)
        try:
            with urllib.request.urlopen(request, timeout=600) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as refusal:
            raise RuntimeError(f"{method} {path}: {refusal.read().decode()}") from None

    @property
    def is_opensearch(self) -> bool:
        return bool(self.call("GET", "/")["version"].get("distribution") == "opensearch")

    def create(
        self,
        index: str,
        properties: dict[str, Any] | None = None,
        documents: Iterable[Any] = (),
        shards: int = 1,
        settings: dict[str, Any] | None = None,
        **mappings: Any,
    ) -> None:
        """Replaces an index of that name. Further keywords go beside the properties."""
        self.drop(index)
        cheap = {"number_of_replicas": 0, "refresh_interval": -1, "translog.durability": "async"}
        body = {
            "settings": {"number_of_shards": shards, **cheap, **(settings or {})},
            "mappings": {"properties": properties or {}, **mappings},
        }
        self.call("PUT", f"/{index}", body)
        self.add(index, documents)

    def add(self, index: str, documents: Iterable[Any]) -> None:
        """A document is a dict, or its JSON text."""
        rest = iter(documents)
        while batch := list(itertools.islice(rest, DOCUMENTS_PER_BULK)):
            texts = (each if isinstance(each, str) else json.dumps(each) for each in batch)
            lines = "".join(f'{{"create":{{}}}}\n{text}\n' for text in texts)
            failed = self.call("POST", f"/{index}/_bulk?filter_path=items.*.error", lines.encode())
            if failed:
                raise RuntimeError(f"{index} refused a document: {failed['items'][0]}")
        self.call("POST", f"/{index}/_refresh")

    def drop(self, index: str) -> None:
        self.call("DELETE", f"/{index}?ignore_unavailable=true")

    def open_contexts(self) -> int:
        """One for each shard of each open point in time."""
        nodes = self.call("GET", "/_nodes/stats/indices/search")["nodes"].values()
        return sum(node["indices"]["search"]["open_contexts"] for node in nodes)

    def cpu_seconds(self) -> float:
        nodes = self.call("GET", "/_nodes/stats/process")["nodes"].values()
        return float(sum(node["process"]["cpu"]["total_in_millis"] for node in nodes) / 1000)


def node_settings(port: int, data: Path) -> dict[str, Any]:
    return {
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": free_port(),
        "discovery.type": "single-node",
        "path.data": str(data),
        "cluster.routing.allocation.disk.threshold_enabled": False,
    }


def is_within_reach(folder: Path) -> bool:
    """Whether the server's user can enter it, which under /root it cannot."""
    command = ["setpriv", *AS_NOBODY, "test", "-x", str(folder.absolute())]
    return os.geteuid() != 0 or subprocess.run(command, check=False).returncode == 0


@contextlib.contextmanager
def node_home() -> Iterator[Path]:
    parent = None if is_within_reach(Path(tempfile.gettempdir())) else "/tmp"
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


def bring_within_reach(folder: Path, place: Path) -> Path:
    return folder if is_within_reach(folder) else shutil.copytree(folder, place, symlinks=True)


@contextlib.contextmanager
def data_folder(lasting: Path | None, home: Path) -> Iterator[Path]:
    """A lasting one that is out of reach stays in the home for the server's life."""
    own = home / "data"
    (lasting or own).mkdir(parents=True, exist_ok=True)
    if not lasting or is_within_reach(lasting):
        yield lasting or own
        return
    shutil.move(lasting, own)
    try:
        yield own
    finally:
        shutil.move(own, lasting)


@contextlib.contextmanager
def node(
    java: Path, options: list[str], main: list[str], home: Path, data: Path, port: int
) -> Iterator[Cluster]:
    """Neither server runs as root."""
    command = [str(java), *options, f"-Djava.io.tmpdir={home}", *main]
    if os.geteuid() == 0:
        for path in {home, data, *home.rglob("*"), *data.rglob("*")}:
            os.chown(path, NOBODY, NOBODY, follow_symlinks=False)
        command = [*AS_NOBODY, *command]
    cluster = Cluster(f"http://127.0.0.1:{port}")
    with running(command, f"{cluster.url}/_cluster/health?wait_for_status=yellow&timeout=4s"):
        yield cluster


def java_options(heap: str, brief: bool) -> list[str]:
    """A server that lives for seconds is quicker without the optimizing compiler."""
    quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    return [f"-Xms{heap}", f"-Xmx{heap}", *(quick if brief else ["-XX:+UseG1GC"])]


LOGGING = """
appender.console.type = Console
appender.console.name = console
rootLogger.level = error
rootLogger.appenderRef.console.ref = console
"""
OPENSEARCH_MODULES = ["analysis-common", "lang-painless", "mapper-extras", "transport-netty4"]


@contextlib.contextmanager
def opensearch(
    data: Path | None = None, heap: str = "512m", name: str = "opensearch"
) -> Iterator[Cluster]:
    """The indices in `data` outlast it. With that folder it is tuned for long runs."""
    prefix = SERVERS / name
    package = installed(prefix / "libexec/opensearch")
    port = free_port()
    with node_home() as home, data_folder(data, home) as store:
        for part in ("config", "plugins", "logs", "bin"):
            (home / part).mkdir()
        jars = bring_within_reach(package / "lib", home / "jars")
        runtime = bring_within_reach(prefix / "lib", home / "runtime")
        (home / "lib").symlink_to(jars)
        for module in OPENSEARCH_MODULES:
            shutil.copytree(package / "modules" / module, home / "modules" / module)
        guard = "-Djava.security.manager=allow"
        if (package / "agent").exists():  # from version 3
            agent = bring_within_reach(package / "agent", home / "agent")
            guard = f"-javaagent:{agent}/opensearch-agent.jar"
        (home / "config/opensearch.yml").write_text(json.dumps(node_settings(port, store)))
        (home / "config/log4j2.properties").write_text(LOGGING)
        options = [
            *java_options(heap, brief=data is None),
            guard,
            f"-Dopensearch.path.home={home}",
            f"-Dopensearch.path.conf={home}/config",
            "-Dopensearch.distribution.type=tar",
            "-Dlog4j2.disable.jmx=true",
            "-Dio.netty.noUnsafe=true",
        ]
        main = ["-cp", f"{jars}/*", "org.opensearch.bootstrap.OpenSearch"]
        with node(runtime / "jvm/bin/java", options, main, home, store, port) as cluster:
            yield cluster


TRANSPORT_MODULE = """
name=transport-netty4
description=HTTP
classname=org.elasticsearch.transport.{package}Netty4Plugin
version={version}
elasticsearch.version={version}
java.version=17
"""


@contextlib.contextmanager
def elasticsearch(major: int) -> Iterator[Cluster]:
    """Only its core: the other modules are not published as jars."""
    jars = installed(SERVERS / f"elasticsearch{major}/lib")
    version = next(jars.glob("elasticsearch-core-*.jar")).stem.rpartition("-")[2]
    port = free_port()
    with node_home() as home, data_folder(None, home) as store:
        jars = bring_within_reach(jars, home / "jars")
        module = home / "modules/transport-netty4"
        for path in (module, home / "config", home / "plugins", home / "logs"):
            path.mkdir(parents=True)
        core = [jar for jar in jars.iterdir() if "netty" not in jar.name]
        for jar in jars.glob("*netty*"):
            shutil.copy(jar, module)
        package = "netty4." if major > 7 else ""
        descriptor = TRANSPORT_MODULE.format(package=package, version=version)
        (module / "plugin-descriptor.properties").write_text(descriptor)
        settings = {
            **node_settings(port, store),
            "path.home": str(home),
            "node.name": "test",
            "logger.level": "ERROR",
        }
        (home / "config/settings.json").write_text(json.dumps(settings))
        launcher = shutil.copy(Path(__file__).with_name("elasticsearch") / "Launcher.java", home)
        loading = ["--add-modules=ALL-MODULE-PATH", "--module-path"] if major > 7 else ["-cp"]
        options = [*java_options("512m", brief=True), *loading, ":".join(map(str, core))]
        main = [str(launcher), f"{home}/config/settings.json"]
        with node(Path("java"), options, main, home, store, port) as cluster:
            yield cluster


def by_name(name: str) -> contextlib.AbstractContextManager[Cluster]:
    """A server of scripts/install-servers, or the URL of one that runs."""
    if "://" in name:
        return contextlib.nullcontext(Cluster(name))
    major = name.removeprefix("elasticsearch")
    return opensearch(name=name) if major == name else elasticsearch(int(major))
