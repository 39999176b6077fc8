"""Starts real stores and catalogs, as scripts/install-servers leaves them, and fills them."""

import base64
import contextlib
import hmac
import importlib.util
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.fs

from loopback import isolate_from_clouds

SERVERS = Path(os.environ.get("ESQLAKE_SERVERS", Path(__file__).resolve().parents[1] / ".servers"))
NODE = SERVERS / "node/bin/node"
START_SECONDS = 90


class NotInstalled(Exception):
    pass


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def installed(path: Path) -> Path:
    if not path.exists():
        raise NotInstalled(f"{path} is missing: scripts/install-servers installs it")
    return path


@contextlib.contextmanager
def flight_jdbc_driver() -> Iterator[Path]:
    yield installed(SERVERS / "flight_jdbc" / "flight-sql-jdbc-driver.jar")


@contextlib.contextmanager
def elasticsearch_js() -> Iterator[Path]:
    yield installed(SERVERS / "elasticsearch_js" / "node_modules")


def answers(url: str) -> bool:
    try:
        urllib.request.urlopen(url, timeout=5).close()
    except urllib.error.HTTPError as refusal:
        return refusal.code < 500
    except OSError:
        return False
    return True


@contextlib.contextmanager
def running(command: Sequence[object], health_url: str, **env: str) -> Iterator[None]:
    """Runs a server in a folder of its own, from when it answers."""
    isolate_from_clouds()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            # It ends with us, however we end.
            ["setpriv", "--pdeathsig", "KILL", *map(str, command)],
            cwd=folder,
            env={**os.environ, "HOME": folder, **env},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            deadline = time.monotonic() + START_SECONDS
            while not answers(health_url):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command[0]} did not start: {log.read().decode()}")
                time.sleep(0.05)
            yield
        finally:
            process.kill()
            process.wait()


@dataclass(frozen=True)
class Server:
    """A store has one bucket, `data`."""

    port: int

    @property
    def endpoint(self) -> str:
        return f"http://127.0.0.1:{self.port}"


@dataclass(frozen=True)
class Minio(Server):
    access_key: str = "esqlake-test"
    secret_key: str = "not/a+real-secret"
    region: str = "us-east-1"

    @property
    def options(self) -> dict[str, str]:
        keys = {"access_key": self.access_key, "secret_key": self.secret_key}
        return {"endpoint": self.endpoint, **keys}

    def filesystem(self) -> Any:
        return pyarrow.fs.S3FileSystem(
            access_key=self.access_key,
            secret_key=self.secret_key,
            region=self.region,
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
            allow_delayed_open=True,
        )

    def put(self, objects: dict[str, bytes]) -> None:
        write_all(self.filesystem(), objects)


def write_all(filesystem: Any, objects: dict[str, bytes]) -> None:
    for key, content in objects.items():
        with filesystem.open_output_stream(f"data/{key}", compression=None) as file:
            file.write(content)


@contextlib.contextmanager
def minio(folder: Path | None = None, region: str = "us-east-1") -> Iterator[Minio]:
    """It checks signatures, and their region. Objects in `folder` outlast it."""
    program = installed(SERVERS / "minio/bin/minio")
    server = Minio(free_port(), region=region)
    with running(
        [program, "server", "--quiet", "--address", f"127.0.0.1:{server.port}", folder or "drive"],
        f"{server.endpoint}/minio/health/cluster",
        MINIO_ROOT_USER=server.access_key,
        MINIO_ROOT_PASSWORD=server.secret_key,
        MINIO_SITE_REGION=region,
        MINIO_UPDATE="off",
        MINIO_CALLHOME_ENABLE="off",
        MINIO_BROWSER="off",
        # By default it refuses requests past a number that it works out from free memory.
        MINIO_API_REQUESTS_MAX="2000",
    ):
        server.filesystem().create_dir("data")
        yield server


@dataclass(frozen=True)
class Azurite(Server):
    account: str = "esqlake"
    key: str = base64.b64encode(b"not a real secret").decode()

    @property
    def options(self) -> dict[str, str]:
        endpoint = f"{self.endpoint}/{self.account}"
        return {"endpoint": endpoint, "account": self.account, "key": self.key}

    @property
    def shared_access_signature(self) -> str:
        """For reading and listing the container."""
        fields = {"sp": "rl", "se": "2099-01-01T00:00:00Z", "sv": "2018-11-09", "sr": "c"}
        lines = [fields["sp"], "", fields["se"], f"/blob/{self.account}/data", "", "", ""]
        lines += [fields["sv"], fields["sr"], *[""] * 6]
        digest = hmac.digest(base64.b64decode(self.key), "\n".join(lines).encode(), "sha256")
        return urllib.parse.urlencode({**fields, "sig": base64.b64encode(digest)})

    def filesystem(self) -> Any:
        authority = f"127.0.0.1:{self.port}"
        return pyarrow.fs.AzureFileSystem(
            self.account,
            account_key=self.key,
            blob_storage_authority=authority,
            dfs_storage_authority=authority,
            blob_storage_scheme="http",
            dfs_storage_scheme="http",
        )

    def put(self, objects: dict[str, bytes]) -> None:
        write_all(self.filesystem(), objects)


@contextlib.contextmanager
def azurite() -> Iterator[Azurite]:
    program = installed(SERVERS / "azurite/node_modules/.bin/azurite-blob")
    server = Azurite(free_port())
    switches = ["--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"]
    with running(
        [NODE, program, "--blobHost", "127.0.0.1", "--blobPort", server.port, *switches],
        server.endpoint,
        AZURITE_ACCOUNTS=f"{server.account}:{server.key}",
    ):
        server.filesystem().create_dir("data")
        yield server


@dataclass(frozen=True)
class GcsEmulator(Server):
    @property
    def options(self) -> dict[str, str]:
        return {"endpoint": self.endpoint, "auth": "anonymous"}

    def put(self, objects: dict[str, bytes]) -> None:
        for key, content in objects.items():
            upload, kind = "media", "application/octet-stream"
            if not content:  # the emulator takes an empty object only as a part
                upload, kind = "multipart", "multipart/related; boundary=b"
                content = b"--b\r\n\r\n{}\r\n--b\r\n\r\n\r\n--b--"
            query = urllib.parse.urlencode({"uploadType": upload, "name": key})
            url = f"{self.endpoint}/upload/storage/v1/b/data/o?{query}"
            headers = {"Content-Type": kind}
            urllib.request.urlopen(urllib.request.Request(url, content, headers)).close()


@contextlib.contextmanager
def gcs_emulator() -> Iterator[GcsEmulator]:
    if not importlib.util.find_spec("gcp_storage_emulator"):
        raise NotInstalled("the Python package gcp-storage-emulator is missing")
    server = GcsEmulator(free_port())
    address = ["--host", "127.0.0.1", "--port", server.port]
    command = [sys.executable, "-m", "gcp_storage_emulator", "start", *address]
    with running([*command, "--no-store-on-disk", "--default-bucket", "data"], server.endpoint):
        yield server


@contextlib.contextmanager
def iceberg_catalog(warehouse: Path) -> Iterator[Server]:
    """Iceberg's own REST servlet. It signs anyone in, and vends no credentials."""
    jars = installed(SERVERS / "iceberg_catalog")
    launcher = Path(__file__).parent / "iceberg_catalog" / "RestCatalog.java"
    server = Server(free_port())
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{jars}/*"]
    with running([*java, launcher, server.port, warehouse], f"{server.endpoint}/v1/config"):
        yield server
