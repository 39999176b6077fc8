"""Random text files read as Python reads them, at any split size and on both CPU paths."""

import csv
import gzip
import io
import json
import math
import random
from decimal import Decimal

import pytest
from harness import query, seeds
from text_files import PORTABLE, Folder, column, names, source

SEEDS = seeds(16)
PIECES = [
    "a",
    "word",
    " ",
    ",",
    ";",
    "\t",
    '"',
    '""',
    "\n",
    "\r\n",
    "\\",
    "é",
    "日本",
    "{",
    "}",
    "]",
]


def random_text(rng):
    pieces = rng.choices(PIECES, k=rng.choice([0, 1, 3, 8, 60]))
    return "t" + "".join(pieces) if rng.random() < 0.5 else "".join(pieces) + "t"


def random_timestamp(rng):
    day = f"{rng.randint(1, 9999):04}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
    time = f"{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"
    return f"{day}T{time}.{rng.randrange(1000):03}Z"


MAKERS = [
    random_text,
    random_text,
    random_timestamp,
    lambda rng: rng.randint(-(10 ** rng.randint(1, 18)), 10 ** rng.randint(1, 18)),
    lambda rng: round(rng.uniform(-1, 1) * 10 ** rng.randint(-3, 12), rng.randint(0, 18)),
    lambda rng: rng.random() < 0.5,
]


def assert_reads_as(rng, folder, text, expected, **options):
    """`expected` has a dictionary for each row, without the nulls."""
    for split_size in (rng.randint(1, 9), rng.randint(10, 300), rng.randint(300, 9000), 1 << 20):
        zipped = rng.random() < 0.3
        data = gzip.compress(text.encode()) if zipped else text
        path = folder.write(data, folder.name + (".gz" if zipped else ""))
        settings = {"target_split_size": split_size, "schema_sample_size": rng.choice([1, 1000])}
        result = query(
            source(path, **settings, **options),
            *("--threads", rng.choice([1, 4])),
            env=rng.choice([None, PORTABLE]),
        )
        rows = [
            {name: value for name, value in zip(names(result), row) if value is not None}
            for row in result.rows
        ]
        assert rows == expected, settings


@pytest.mark.parametrize("seed", SEEDS)
def test_csv(tmp_path, seed):
    rng = random.Random(seed)
    makers = {f"c{i}": rng.choice(MAKERS) for i in range(rng.choice([2, 5, 30]))}
    rows = [
        {name: make(rng) for name, make in makers.items() if rng.random() < 0.9}
        for _ in range(rng.choice([1, 10, 600 // len(makers)]))
    ]
    text = io.StringIO(newline="")
    writer = csv.DictWriter(
        text, makers, delimiter=rng.choice(",;\t"), lineterminator=rng.choice(["\n", "\r\n"])
    )
    writer.writeheader()
    writer.writerows(rows)
    assert_reads_as(rng, Folder(tmp_path, "t.csv"), text.getvalue(), rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_csv_with_stray_quotes_and_escapes(tmp_path, seed):
    rng = random.Random(seed)
    escapes = seed % 2 == 1
    fields = ["x", '5" x', 'x""y', '"x,\n""y"",\n"', '"\nx"', 'x"', "x" * 70, '"x\n\n\n,"']
    fields += ["x\\,y", 'x\\"', '"x\\",\\\\"', "x\\\ny"] if escapes else ["x\\"]
    text = "a,b,c\n" + "".join(",".join(rng.choices(fields, k=3)) + "\n" for _ in range(100))
    rows = list(csv.DictReader(io.StringIO(text), escapechar="\\" if escapes else None))
    options = {"escape": "\\"} if escapes else {}
    assert_reads_as(rng, Folder(tmp_path, "t.csv"), text, rows, **options)


def random_shape(rng, depth=0):
    """A dictionary of makers and of further shapes."""
    keys = rng.sample(["a", "b", "ab", 'q"', "é", "k" * 29, "k" * 40, "k" * 41], rng.randint(1, 6))
    return {
        key: random_shape(rng, depth + 1)
        if depth < 2 and rng.random() < 0.25
        else rng.choice(MAKERS)
        for key in keys
    }


def random_value(rng, shape):
    if rng.random() < 0.15:
        return [random_value(rng, shape) for _ in range(rng.randrange(4))] or rng.choice([[], None])
    return random_object(rng, shape) if isinstance(shape, dict) else shape(rng)


def random_object(rng, shape):
    keys = [key for key in shape if rng.random() < 0.85]
    if rng.random() < 0.2:
        rng.shuffle(keys)
    return {key: random_value(rng, shape[key]) for key in keys}


def leaves(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, [*path, key])
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, path)
    elif value is not None:
        yield ".".join(path), value


def flatten(record):
    row = {}
    for name, value in leaves(record, []):
        row.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in row.items()}


@pytest.mark.parametrize("seed", SEEDS)
def test_json(tmp_path, seed):
    rng = random.Random(seed)
    shape = random_shape(rng)
    records = [{"n": 1, **random_object(rng, shape)} for _ in range(rng.choice([1, 10, 60]))]

    def dump(value, indent=None):
        separators = rng.choice([(",", ":"), (", ", ": "), (" , ", " :  ")])
        return json.dumps(
            value, ensure_ascii=rng.random() < 0.5, separators=separators, indent=indent
        )

    text = [
        "\n".join(map(dump, records)),
        "\r\n".join(map(dump, records)) + "\r\n",
        dump(records, rng.choice([None, 2])),
        "\n".join(dump(record, 1) for record in records),
    ][seed % 4]
    assert_reads_as(rng, Folder(tmp_path, "t.json"), text, list(map(flatten, records)))


@pytest.mark.parametrize("seed", SEEDS[:4])
def test_decimals_are_correctly_rounded(tmp_path, seed):
    rng = random.Random(seed)
    texts = []
    for _ in range(5000):
        value = rng.uniform(-1, 1) * 10 ** rng.randint(-2, 9)
        halfway = (Decimal(value) + Decimal(math.nextafter(value, math.inf))) / 2
        texts += [repr(value), f"{halfway:.{rng.randint(0, 20)}f}"]
    result = Folder(tmp_path, "t.csv").read("v\n" + "\n".join(texts))
    assert column(result) == list(map(float, texts))
