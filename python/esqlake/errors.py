"""What a query raises and warns of."""

import sys


class Error(Exception):
    """The base of them all. `line` and `column` count from 1, and are None without a place."""

    line: int | None = None
    column: int | None = None


class UsageError(Error, ValueError):
    """A setting, a parameter or a format is wrong."""


class QueryError(Error):
    """The query is wrong."""


class ParseError(QueryError):
    """The query is not ES|QL."""


class DataError(Error):
    """An input is damaged, or uses a feature that is not supported."""


class StorageError(Error, OSError):
    """A file or a server could not be read or written."""


class OutOfMemoryError(Error, MemoryError):
    """The query needs more memory than its limit, or than the machine has."""


class CancelledError(Error):
    """The result was closed, or Ctrl-C was pressed while it was being read."""


class AccessDeniedError(Error):
    """The query names what it may not read."""


class TooLargeError(Error):
    """The result has more rows than `max_rows`."""


class QueryWarning(UserWarning):
    """A value could not be computed and became null, or the like."""


# In the order of EsqlakeStatus, from 1.
_ERRORS = (
    UsageError,
    QueryError,
    DataError,
    StorageError,
    OutOfMemoryError,
    CancelledError,
    AccessDeniedError,
    TooLargeError,
)


def _raise(status: int, message: str, line: int, column: int, is_syntax: int) -> None:
    error = (ParseError if is_syntax else _ERRORS[status - 1])(message)
    if line:
        error.line, error.column = line, column
    raise error from None


def _warn(message: str) -> None:
    """Attributes the warning to the first caller outside this package."""
    import warnings

    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, QueryWarning, stacklevel=level)
