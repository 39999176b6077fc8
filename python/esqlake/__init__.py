"""ES|QL over files, tables and indices, with results in Arrow.

    import esqlake
    frame = esqlake.query('FROM "logs/*.parquet" | WHERE status >= ?', [500]).to_polars()

`query`, `write` and `show` are the methods of an `Engine`, and also take its settings.
"""

from __future__ import annotations

from ._native import version as __version__
from .engine import Engine
from .errors import (
    AccessDeniedError,
    CancelledError,
    DataError,
    Error,
    OutOfMemoryError,
    ParseError,
    QueryError,
    QueryWarning,
    StorageError,
    TooLargeError,
    UsageError,
)
from .result import Outcome, Result
from .values import Name, Pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

    from .engine import Path
    from .values import Parameters

__all__ = [
    "AccessDeniedError",
    "CancelledError",
    "DataError",
    "Engine",
    "Error",
    "Name",
    "OutOfMemoryError",
    "Outcome",
    "ParseError",
    "Pattern",
    "QueryError",
    "QueryWarning",
    "Result",
    "StorageError",
    "TooLargeError",
    "UsageError",
    "__version__",
    "query",
    "show",
    "write",
]


_default_engine: Engine | None = None  # kept, since an engine reuses memory between its queries


def _take_engine(settings: dict[str, Any]) -> Engine:
    """Removes the engine's settings from those given."""
    global _default_engine
    if names := settings.keys() & (Engine.__init__.__kwdefaults__ or {}):
        return Engine(**{name: settings.pop(name) for name in names})
    _default_engine = _default_engine or Engine()
    return _default_engine


def query(text: str, params: Parameters = None, **settings: Any) -> Result:
    """Starts a query, and returns when its first rows are ready. See `Engine.query`."""
    return _take_engine(settings).query(text, params, **settings)


def write(
    text: str, target: Path | BinaryIO, params: Parameters = None, **settings: Any
) -> Outcome:
    """Runs a query into a file. See `Engine.write`."""
    return _take_engine(settings).write(text, target, params, **settings)


def show(text: str, params: Parameters = None, **settings: Any) -> None:
    """Prints a query's result as a table. See `Engine.show`."""
    _take_engine(settings).show(text, params, **settings)
