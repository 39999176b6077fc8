from collections.abc import Callable

Settings = tuple[str, ...]  # each is "key=value"

version: str

def library_path() -> str:
    """The libesqlake that is loaded, for ctypes."""

def open_engine(
    catalog: str | None,
    es: str | None,
    es_options: Settings,
    threads: int,
    memory_limit: str | None,
    total_memory_limit: str | None,
    pragmas: Settings,
    profile: bool,
    nodes: str | None,
    node_options: Settings,
    /,
) -> object:
    """A capsule named esqlake_engine."""

class Query:
    """An EsqlakeQuery. It runs once: by `start`, by a `write_to`, or as a spare."""

    def __init__(self, engine: object, text: str, is_interruptible: bool, /) -> None: ...
    def address(self) -> int: ...
    def configure(self, settings: Settings, /) -> None: ...
    def bind_json(self, name: str | None, json: str, /) -> None: ...
    def bind_name(self, name: str | None, text: str, is_pattern: bool, /) -> None: ...
    def write_to_path(self, path: bytes, format: str | None, options: Settings, /) -> None: ...
    def write_to_function(
        self, write: Callable[[bytes], object], format: str | None, options: Settings, /
    ) -> None: ...
    def start(self) -> None:
        """Returns at the first rows. The next four methods need it to have succeeded."""

    def stop(self) -> None: ...
    def columns(self) -> list[tuple[str, str]]: ...
    def export_schema(self) -> object: ...
    def export_stream(self, spare: Query, /) -> object:
        """A stream of this query's rows or, if another has taken them, of the spare's."""

    def raise_if_failed(self) -> None:
        """On a spare: raises what its stream failed with."""

    def profile(self) -> str | None: ...
    def is_partial(self) -> bool: ...
