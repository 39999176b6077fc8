"""The rows of a query, for any library that takes Arrow."""

from __future__ import annotations

import os

from . import _native
from .errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any


class Outcome:
    """What a query reports once it has run to its end."""

    def __init__(self, run: _native.Query) -> None:
        self._run = run

    @property
    def profile(self) -> dict[str, Any] | None:
        """Times and counts, under `profile=True`."""
        import json

        return json.loads(self._run.profile() or "null")

    @property
    def is_partial(self) -> bool:
        """Whether rows are missing, as only the pragma allow_partial_results permits."""
        return self._run.is_partial()


class _Reading:
    """One pass over a result. A library's error hides the stream's: `with` brings that back."""

    def __init__(self, started: _native.Query, spare: _native.Query) -> None:
        self._started = started
        self._spare = spare

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._started.export_stream(self._spare)

    def __enter__(self) -> _Reading:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception):
            self._spare.raise_if_failed()


class Result(Outcome):
    """A running query. Its first reader gets its rows, and each further one runs it again."""

    def __init__(self, create_run: Callable[[], _native.Query]) -> None:
        self._create_run = create_run
        self._is_closed = False
        self._start()

    def _start(self) -> None:
        run = self._create_run()
        run.start()
        self._run, self._process = run, os.getpid()

    def _read(self) -> _Reading:
        if self._is_closed:
            raise UsageError("the result is closed")
        if self._process != os.getpid():
            self._start()
        return _Reading(self._run, self._create_run())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._read().__arrow_c_stream__()

    def __arrow_c_schema__(self) -> object:
        return self._run.export_schema()

    @property
    def columns(self) -> list[str]:
        return [name for name, _ in self._run.columns()]

    @property
    def types(self) -> dict[str, str]:
        """The ES|QL type of each column."""
        return dict(self._run.columns())

    def batches(self) -> Iterator[Any]:
        """The rows as pyarrow.RecordBatch objects, in bounded memory."""
        import pyarrow

        with self._read() as reading, pyarrow.RecordBatchReader.from_stream(reading) as reader:
            yield from reader

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """A dict for each row, by way of pyarrow."""
        return (row for batch in self.batches() for row in batch.to_pylist())

    def to_arrow(self) -> Any:
        """All the rows, as a pyarrow.Table."""
        import pyarrow

        with self._read() as reading:
            return pyarrow.RecordBatchReader.from_stream(reading).read_all()

    def to_pandas(self) -> Any:
        """All the rows, as a pandas.DataFrame. Integers with nulls among them stay exact."""
        import pandas
        import pyarrow

        nullable = {
            pyarrow.int32(): pandas.Int32Dtype(),
            pyarrow.int64(): pandas.Int64Dtype(),
            pyarrow.uint64(): pandas.UInt64Dtype(),
            pyarrow.bool_(): pandas.BooleanDtype(),
        }
        return self.to_arrow().to_pandas(types_mapper=nullable.get)

    def to_polars(self) -> Any:
        """All the rows, as a polars.DataFrame."""
        import polars

        with self._read() as reading:
            return polars.DataFrame(reading)

    def close(self) -> None:
        """Cancels the query, as dropping the result and its readers does."""
        self._is_closed = True
        self._run.stop()

    def __enter__(self) -> Result:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        columns = self._run.columns()
        shown = [f"{name!r}: {kind}" for name, kind in columns[:20]]
        shown += [f"and {len(columns) - 20} more"] if len(columns) > 20 else []
        advice = "read it with .to_arrow(), .to_polars(), .to_pandas() or .batches()"
        return f"<esqlake.Result [{', '.join(shown)}]; {'closed' if self._is_closed else advice}>"
