"""Helpers for the tests of text formats."""

import json
import os

from harness import query, query_error

PORTABLE = {**os.environ, "ESQLAKE_SIMD": "off"}


def source(path, **options):
    return f'FROM "{path}"' + (f" WITH {json.dumps(options)}" if options else "")


class Folder:
    """Writes a text to a file, and queries it."""

    def __init__(self, path, name):
        self.path = path
        self.name = name

    def write(self, text, name=None):
        path = self.path / (name or self.name)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def read(self, text, then="", name=None, **options):
        return query(f"{source(self.write(text, name), **options)} {then}")

    def refuse(self, text, then="", name=None, **options):
        return query_error(f"{source(self.write(text, name), **options)} {then}")

    def catalog(self, text, types, dynamic=True, **settings):
        """The options that make the text a dataset named `data`."""
        properties = {name: {"type": kind} for name, kind in types.items()}
        dataset = {
            "resource": self.write(text).name,
            "settings": settings,
            "mappings": {"dynamic": dynamic, "properties": properties},
        }
        return "--catalog", self.write(json.dumps({"datasets": {"data": dataset}}), "catalog.json")


def names(result):
    return [name for name, _ in result.columns]


def types(result):
    return [kind for _, kind in result.columns]


def column(result):
    return [value for (value,) in result.rows]
