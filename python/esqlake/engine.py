"""Settings, and the ways to run a query under them."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would import `enum`, which is slow
import _thread
import io
import os
import sys

from . import _native
from .errors import UsageError
from .result import Outcome, Result
from .values import Bindings, settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, BinaryIO

    from .values import Parameters, Settings

    Path = str | os.PathLike[str]

QUERY_SETTINGS = ("time_zone", "locale", "filter", "max_rows")


def _would_be_interrupted() -> bool:
    """Whether Ctrl-C raises KeyboardInterrupt in this thread."""
    threading = sys.modules.get("threading")
    is_main = not threading or threading.main_thread().ident == _thread.get_ident()
    return is_main and _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler


def _optional_text(value: object) -> str | None:
    return None if value is None else str(value)


class Engine:
    """A catalog, a cluster and limits, for any number of queries on any number of threads.

    The settings mean what the command's options do. A size is bytes, or text such as "512MB".
    """

    def __init__(
        self,
        *,
        catalog: Path | None = None,
        es: str | None = None,
        es_options: Settings = None,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        total_memory_limit: int | str | None = None,
        pragmas: Settings = None,
        profile: bool = False,
        nodes: str | Iterable[str] | None = None,
        node_options: Settings = None,
    ) -> None:
        if threads is not None and threads < 1:
            raise UsageError(f"threads takes a positive number, not {threads}")
        self._config = (
            None if catalog is None else os.path.abspath(catalog),
            es,
            settings(es_options),
            threads or 0,
            _optional_text(memory_limit),
            _optional_text(total_memory_limit),
            settings(pragmas),
            profile,
            nodes if nodes is None or isinstance(nodes, str) else ",".join(nodes),
            settings(node_options),
        )
        self._open()

    def _open(self) -> None:
        self._handle = _native.open_engine(*self._config)
        self._process = os.getpid()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_handle": None, "_process": None}

    def _create_run(self, text: str) -> _native.Query:
        if self._process != os.getpid():
            self._open()
        return _native.Query(self._handle, text, _would_be_interrupted())

    def _prepare(
        self, text: str, params: Parameters, options: dict[str, Any]
    ) -> Callable[[], _native.Query]:
        for name in options.keys() - QUERY_SETTINGS:
            raise TypeError(f"unexpected keyword argument {name!r}")
        bindings, configuration = Bindings(params), settings(options)

        def create_run() -> _native.Query:
            run = self._create_run(text)
            if configuration:
                run.configure(configuration)
            bindings.bind(run)
            return run

        return create_run

    def query(self, text: str, params: Parameters = None, **options: Any) -> Result:
        """Starts a query, and returns when its first rows are ready.

        `params` is a mapping for `?name`, or a sequence for `?` and `?1`. The options are
        time_zone, locale, filter and max_rows.
        """
        return Result(self._prepare(text, params, options))

    def write(
        self,
        text: str,
        target: Path | BinaryIO,
        params: Parameters = None,
        *,
        format: str | None = None,
        format_options: Settings = None,
        **options: Any,
    ) -> Outcome:
        """Runs a query into a path, which is replaced only on success, or into a binary file.

        The format is by default that of the path's extension, or csv for an open file.
        """
        run = self._prepare(text, params, options)()
        if isinstance(target, str | os.PathLike):
            run.write_to_path(os.fsencode(target), format, settings(format_options))
        elif isinstance(target, io.RawIOBase):  # its write() may take only some of the bytes
            buffered = io.BufferedWriter(target)
            try:
                run.write_to_function(buffered.write, format, settings(format_options))
            finally:
                buffered.detach()
        else:
            run.write_to_function(target.write, format, settings(format_options))
        return Outcome(run)

    def show(self, text: str, params: Parameters = None, *, rows: int = 40, **options: Any) -> None:
        """Prints a query's result as a table; of a longer one, `rows` rows from its two ends."""
        table = io.BytesIO()
        self.write(
            text, table, params, format="table", format_options={"max_rows": rows}, **options
        )
        print(table.getvalue().decode(), end="")


class Shortcuts:
    """The methods of an engine as functions, which also take the settings of that engine."""

    def __init__(self, find_engine: Callable[..., Engine], *kinds: type[Engine]) -> None:
        self._find_engine = find_engine
        self._names = {name for kind in kinds for name in kind.__init__.__kwdefaults__ or ()}

    def _take_engine(self, settings: dict[str, Any]) -> Engine:
        names = settings.keys() & self._names
        return self._find_engine(**{name: settings.pop(name) for name in names})

    def query(self, text: str, params: Parameters = None, **settings: Any) -> Result:
        """Starts a query, and returns when its first rows are ready. See `Engine.query`."""
        return self._take_engine(settings).query(text, params, **settings)

    def write(
        self, text: str, target: Path | BinaryIO, params: Parameters = None, **settings: Any
    ) -> Outcome:
        """Runs a query into a file. See `Engine.write`."""
        return self._take_engine(settings).write(text, target, params, **settings)

    def show(self, text: str, params: Parameters = None, **settings: Any) -> None:
        """Prints a query's result as a table. See `Engine.show`."""
        self._take_engine(settings).show(text, params, **settings)
