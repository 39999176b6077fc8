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
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if kind == "m" or hasattr(value, "total_seconds"):
        raise TypeError("a query cannot take a duration: pass the date that it leads to")
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if kind == "M" and not hasattr(value, "to_list"):  # NumPy's tolist() would give a number
        return list(value) if value.ndim else None if value != value else str(value)
    for method in ("to_list", "tolist", "as_py"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, set | frozenset | range | type({}.keys()) | type({}.values())):
        return list(value)
    if hasattr(value, "as_integer_ratio"):
        needs_long = value.as_integer_ratio()[1] == 1 and 2**53 < abs(value) < 2**63
        return int(value) if needs_long else float(value)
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
        has_names = hasattr(pairs, "items") and all(isinstance(k, str) for k, _ in pairs.items())
        if not has_names and isinstance(pairs, dict):
            raise UsageError("the keys of params are the names in the query, such as 'a' for ?a")
        pairs = pairs.items() if has_names else ((None, value) for value in pairs)
        self._encoded = [
            (name, value if isinstance(value, Name) else _json(value)) for name, value in pairs
        ]

    def bind(self, query: _native.Query) -> None:
        for name, value in self._encoded:
            if isinstance(value, Name):
                query.bind_name(name, value, isinstance(value, Pattern))
            else:
                query.bind_json(name, value)
