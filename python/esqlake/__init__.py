"""ES|QL over files, tables and indices, with results in Arrow.

    import esqlake
    frame = esqlake.query('FROM "logs/*.parquet" | WHERE status >= ?', [500]).to_polars()

`query`, `write` and `show` are the methods of an `Engine`, and also take its settings.
"""

from __future__ import annotations

from ._native import version as __version__
from .engine import Engine, Shortcuts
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
    from typing import Any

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


def _find_engine(**settings: Any) -> Engine:
    global _default_engine
    if settings:
        return Engine(**settings)
    _default_engine = _default_engine or Engine()
    return _default_engine


_shortcuts = Shortcuts(_find_engine, Engine)
query, write, show = _shortcuts.query, _shortcuts.write, _shortcuts.show
