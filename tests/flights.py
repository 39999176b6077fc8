"""What the Flight tests share: protocol buffers by hand, a bare HTTP/2 peer, and a certificate."""

import io
import socket
import subprocess
from pathlib import Path

SERVICE = "/arrow.flight.protocol.FlightService/"
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, RESET, SETTINGS, WINDOW_UPDATE = 0, 1, 3, 4, 8
END_STREAM, END_HEADERS = 1, 4


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def counted_fields(data: bytes) -> dict[int, bytes]:
    """Of a message that has only those and varints."""
    stream = io.BytesIO(data)

    def read_varint() -> int:
        [byte] = stream.read(1)
        return byte if byte < 128 else byte & 127 | read_varint() << 7

    fields = {}
    while stream.tell() < len(data):
        key, number = read_varint(), read_varint()
        if key & 7 == 2:
            fields[key >> 3] = stream.read(number)
    return fields


def sql_command(name: str, body: bytes = b"") -> bytes:
    return field(1, f"type.googleapis.com/arrow.flight.protocol.sql.{name}") + field(2, body)


def frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


def header_block(headers: dict[str, str]) -> bytes:
    """Literals, each shorter than 127 bytes."""
    texts = [(name.encode(), value.encode()) for name, value in headers.items()]
    return b"".join(bytes([0, len(k)]) + k + bytes([len(v)]) + v for k, v in texts)


def message(payload: bytes) -> bytes:
    return b"\0" + len(payload).to_bytes(4) + payload


def request_headers(method: str, **more: str) -> bytes:
    usual = {":method": "POST", ":scheme": "http", ":path": SERVICE + method, ":authority": "x"}
    block = header_block({**usual, "content-type": "application/grpc", "te": "trailers", **more})
    return PREFACE + frame(SETTINGS, 0, 0) + frame(HEADERS, END_HEADERS, 1, block)


def raw_do_get(url: str, text: str) -> socket.socket:
    """A client that never reads, and never widens its window."""
    client = connect_raw(url)
    request = frame(DATA, END_STREAM, 1, message(field(1, text)))
    client.sendall(request_headers("DoGet") + request)
    return client


def connect_raw(url: str) -> socket.socket:
    return socket.create_connection(("127.0.0.1", int(url.rsplit(":", 1)[1])), timeout=30)


def certify(folder: Path) -> tuple[Path, Path]:
    """A self-signed certificate for 127.0.0.1, and its key."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key"
        " -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "cert", folder / "key"
