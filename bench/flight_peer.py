"""A pyarrow.flight server for Parquet files, which prints its port and serves until it is ended.

A ticket is "HOW PATH". The ways are `scan` and `batches`, pyarrow's two ways to stream a file, and
`memory`, which reads the file once and then costs as little as a server can.
"""

import functools
import re
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow import flight

BATCH_ROWS = 16384


@functools.cache
def held(path: str) -> pa.Table:
    return pa.Table.from_batches(pq.read_table(path).to_batches(BATCH_ROWS))


class Peer(flight.FlightServerBase):  # type: ignore[misc]
    def get_flight_info(self, context: Any, descriptor: Any) -> Any:
        """Flight SQL wraps a statement, but leaves its text at the end of the command."""
        request = re.search(rb"(?:scan|batches|memory) (/.*)", descriptor.command)
        if not request:
            raise NotImplementedError
        endpoints = [flight.FlightEndpoint(request[0], [])]
        return flight.FlightInfo(pq.read_schema(request[1].decode()), descriptor, endpoints, -1, -1)

    def do_action(self, context: Any, action: Any) -> Any:
        raise NotImplementedError

    def do_get(self, context: Any, ticket: Any) -> Any:
        how, path = ticket.ticket.decode().split(" ", 1)
        if how == "memory":
            return flight.RecordBatchStream(held(path))
        if how == "scan":
            scanner = ds.dataset(path).scanner(batch_size=BATCH_ROWS)
            return flight.RecordBatchStream(scanner.to_reader())
        file = pq.ParquetFile(path)
        return flight.GeneratorStream(file.schema_arrow, file.iter_batches(BATCH_ROWS))


if __name__ == "__main__":
    with Peer("grpc://127.0.0.1:0") as server:
        print(server.port, flush=True)
        server.serve()
