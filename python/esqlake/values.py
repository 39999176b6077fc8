"""Python values as the C API takes them: parameters and lists of settings."""

from __future__ import annotations

import os

from . import _native
from .errors import UsageError

TYPE_CHECKING = False  # importing `typing` would take longer than a small query
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    Parameters = Mapping[str, Any] | Sequence[Any] | None
    Settings = Mapping[str, Any] | None


class Name(str):
    """A parameter that stands for the name of a column."""


class Pattern(Name):
    """A parameter that stands for a pattern of names, as KEEP and DROP take."""


def _plain(value: Any) -> Any:
    """What JSON can hold of a value that it has no type for."""
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "dtype") and value.dtype.kind == "M":  # tolist() would give a number
        return value.astype(str).tolist()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, set | frozenset | range):
        return list(value)
    if hasattr(value, "as_integer_ratio"):
        return float(value)
    if type(value).__module__ in ("ipaddress", "uuid"):
        return str(value)
    raise TypeError(f"a query cannot take a value of type {type(value).__name__}")


def _json(value: Any) -> str:
    import json

    return json.dumps(value, default=_plain, allow_nan=False)


def _setting(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    return _json(value)


def settings(values: Settings) -> tuple[str, ...]:
    """Leaves out those that are None."""
    items = values.items() if values else ()
    return tuple(f"{key}={_setting(value)}" for key, value in items if value is not None)


class Bindings:
    """A copy of some parameters, which may be bound to one run after another."""

    def __init__(self, parameters: Parameters) -> None:
        if isinstance(parameters, str | bytes):
            raise UsageError("params is a mapping or a sequence of values, not one value")
        pairs: Any = () if parameters is None else parameters
        pairs = pairs.items() if hasattr(pairs, "items") else ((None, value) for value in pairs)
        self._encoded = [
            (name, value if isinstance(value, Name) else _json(value)) for name, value in pairs
        ]

    def bind(self, query: _native.Query) -> None:
        for name, value in self._encoded:
            if isinstance(value, Name):
                query.bind_name(name, value, isinstance(value, Pattern))
            else:
                query.bind_json(name, value)
