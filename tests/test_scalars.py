"""Scalar functions over many pages of seeded values, against Python's own arithmetic and zones."""

import calendar
import ipaddress
import math
import os
import random
import struct
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query, query_error, run

ROWS = 13_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)


def evaluate(folder, columns, expressions, prefix="", simd="on"):
    """The rows of `expressions` over a Parquet file of `columns`."""
    path = folder / "input.parquet"
    pq.write_table(pa.table(columns), path, use_dictionary=False)
    assignments = ", ".join(f"out{i} = {text}" for i, text in enumerate(expressions))
    text = f'{prefix}FROM "{path}" | EVAL {assignments} | KEEP out*'
    return query(text, env={**os.environ, "ESQLAKE_SIMD": simd}).rows


def whole_numbers(rng, bits):
    edge = 2 ** (bits - 1)
    edges = [0, 1, -1, edge - 1, -edge, None]
    return [
        rng.choice(edges)
        if rng.random() < 0.1
        else rng.randrange(-edge, edge) >> rng.randrange(bits)
        for _ in range(ROWS)
    ]


def calculate(a, operator, b, bits):
    if a is None or b is None or (b == 0 and operator in "/%"):
        return None
    if operator in "/%":
        quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)
        exact = quotient if operator == "/" else a - quotient * b
    else:
        exact = {"+": a + b, "-": a - b, "*": a * b}[operator]
    return exact if -(2 ** (bits - 1)) <= exact < 2 ** (bits - 1) else None


@pytest.mark.parametrize("simd", ["on", "off"])
@pytest.mark.parametrize("bits", [32, 64])
def test_whole_number_arithmetic(tmp_path, bits, simd):
    rng = random.Random(bits)
    left, right = whole_numbers(rng, bits), whole_numbers(rng, bits)
    kind = pa.int32() if bits == 32 else pa.int64()
    divisors = [2, 3, 7, 1000, 2**30 + 1, 2 ** (bits - 1) - 1]
    cases = [(op, "b") for op in "+-*/%"] + [(op, d) for op in "/%" for d in divisors]
    columns = {"a": pa.array(left, kind), "b": pa.array(right, kind)}
    rows = evaluate(tmp_path, columns, [f"a {op} {b}" for op, b in cases], simd=simd)
    for a, b, row in zip(left, right, rows, strict=True):
        assert row == [calculate(a, op, b if by == "b" else by, bits) for op, by in cases], (a, b)


def significant_digits(text):
    return text.lower().partition("e")[0].replace(".", "").strip("-0")


def test_doubles_to_text_and_back(tmp_path):
    rng = random.Random(1)
    values = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(ROWS)]
    values += [round(rng.uniform(-10, 10) ** 9, rng.randrange(12)) for _ in range(ROWS)]
    values = [value for value in values if math.isfinite(value)]
    columns = {"x": values, "text": [repr(value) for value in values]}
    rows = evaluate(tmp_path, columns, ["x::keyword", "text::double", "x % 7"])
    for value, (text, parsed, rest) in zip(values, rows, strict=True):
        assert (float(text), parsed, rest) == (value, value, math.fmod(value, 7))
        assert significant_digits(text) == significant_digits(repr(value))
        assert ("E" not in text) == (value == 0 or 1e-3 <= abs(value) < 1e7)


def test_nan_is_unordered_and_passes_through(tmp_path):
    expressions = ["x == x", "x != x", "x > 0", "x IN (0, 1)", "x + 1", "GREATEST(x, 1)", "x::long"]
    rows = evaluate(tmp_path, {"x": [math.nan, -0.0]}, expressions)
    assert rows == [
        [False, True, False, False, "NaN", "NaN", None],
        [True, False, False, True, 1, 1, 0],
    ]


# The range of buckets stays, grows both ways, and outgrows any dictionary.
@pytest.mark.parametrize("growth", [0, 0.1, 100])
def test_number_buckets(tmp_path, growth):
    rng = random.Random(3)
    values = [rng.uniform(-1, 1) * (9 + row * growth) for row in range(ROWS)]
    values[100::50] = [None] * len(values[100::50])
    values[-1] = math.nan
    rows = evaluate(tmp_path, {"x": values}, ["BUCKET(x, 2.5)"])
    expected = [[None if x is None else math.floor(x / 2.5) * 2.5] for x in values[:-1]]
    assert rows == [*expected, ["NaN"]]


def canonical_address(text):
    try:
        return str(ipaddress.ip_address(text))
    except ValueError:
        return None


def test_addresses(tmp_path):
    rng = random.Random(2)
    octets = ["0", "7", "42", "100", "255"] * 8 + ["", "00", "012", "256", "1000", "1a", "é", " 1"]
    groups = ["0", "0", "0", "1", "00ab", "F000"]
    texts = [".".join(rng.choices(octets, k=rng.choice([3, 4, 4, 4, 5]))) for _ in range(ROWS)]
    texts += [":".join(rng.choices(groups, k=8)) for _ in range(1000)]
    rows = evaluate(tmp_path, {"text": texts}, ["text::ip"])
    assert rows == [[canonical_address(text)] for text in texts]


def millis(moment):
    return (moment - EPOCH) // MILLISECOND


def a_month_later(moment):
    """A repeated time keeps the offset that the date had, and a skipped one moves forward."""
    year, month = moment.year + moment.month // 12, moment.month % 12 + 1
    day = min(moment.day, calendar.monthrange(year, month)[1])
    first = moment.replace(year=year, month=month, day=day, fold=0)
    second = first.replace(fold=1)
    return second if first.utcoffset() > second.utcoffset() == moment.utcoffset() else first


def expected_date_parts(moment):
    midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    return [
        millis(moment.replace(minute=moment.minute // 30 * 30, second=0, microsecond=0)),
        millis(midnight),
        millis(midnight - timedelta(days=moment.weekday())),
        millis(midnight.replace(day=1)),
        millis(a_month_later(moment)),
        moment.second,
        moment.hour,
        moment.timetuple().tm_yday,
        moment.strftime("%G-W%V-%u"),
        moment.strftime("%a %d %b %Y %H:%M %z"),
        millis(moment) // 1000 * 1000,
    ]


# Pages that lie in one bucket, in a few, in very many, and that keep returning to the same ones.
@pytest.mark.parametrize(
    ("hours", "ordered"), [(3, True), (200, True), (300_000, True), (2000, False), (300_000, False)]
)
@pytest.mark.parametrize(
    ("zone", "unit"), [("UTC", "ms"), ("Europe/Rome", "us"), ("Australia/Lord_Howe", "ns")]
)
def test_dates_by_the_page(tmp_path, hours, ordered, zone, unit):
    rng = random.Random(hours)
    start = millis(datetime(2021, 10, 30, 23, tzinfo=UTC))
    values = [start + rng.randrange(hours * 3_600_000) for _ in range(ROWS)]
    values = sorted(values) if ordered else values
    values[5000:9000:37] = [None] * len(values[5000:9000:37])
    spans = ["30 minutes", "1 day", "1 week", "1 month"]
    full = '"yyyy-MM-dd HH:mm:ss XXX"'
    expressions = [
        *(f"DATE_TRUNC({span}, t)::date::long" for span in spans),
        "(t + 1 month)::date::long",
        'DATE_EXTRACT("second_of_minute", t)',
        'DATE_EXTRACT("hour_of_day", t)',
        'DATE_EXTRACT("day_of_year", t)',
        'DATE_FORMAT("week_date", t)',
        'DATE_FORMAT("EEE dd MMM yyyy HH:mm Z", t)',
        f"DATE_PARSE({full}, DATE_FORMAT({full}, t))::long",
    ]
    column = pa.array(values, pa.timestamp("ms")).cast(pa.timestamp(unit))
    rows = evaluate(tmp_path, {"t": column}, expressions, f'SET time_zone = "{zone}"; ')
    for value, row in zip(values, rows, strict=True):
        if value is None:
            assert row == [None] * len(expressions)
        else:
            moment = (EPOCH + value * MILLISECOND).astimezone(ZoneInfo(zone))
            assert row == expected_date_parts(moment), moment


def test_a_date_keeps_its_microseconds(tmp_path):
    column = pa.array([1_000_001, -1], pa.timestamp("us"))
    expressions = ["t::date", "t + 1 month", "t::long", 't > "1970-01-01T00:00:01Z"']
    assert evaluate(tmp_path, {"t": column}, expressions) == [
        ["1970-01-01T00:00:01.000001Z", "1970-02-01T00:00:01.000001Z", 1000, True],
        ["1969-12-31T23:59:59.999999Z", "1970-01-31T23:59:59.999999Z", -1, False],
    ]


def test_lists_within_lists_are_refused_before_they_multiply():
    condition = "cached"
    for _ in range(40):
        condition = f"({condition} IN (cached, id::boolean, bytes::boolean))"
    assert "too large for such a list" in query_error(f"FROM requests | WHERE {condition}")


def test_the_reference_page_is_current():
    page = Path(__file__).parent.parent / "docs" / "functions.md"
    assert run("--help", "functions").stdout == page.read_text(encoding="utf-8"), (
        "run: build/esqlake --help functions > docs/functions.md"
    )


def test_help_describes_one_function_by_any_name():
    text = run("--help", "to_int").stdout
    assert text.startswith("TO_INTEGER(value[, base])")
    assert "-> integer" in text


EXTREME_DATE_CALLS = [
    *(
        call.replace("SPAN", span)
        for call in ["DATE_TRUNC(SPAN, t)", "t + SPAN", "t - SPAN"]
        for span in ["1 ms", "7 hours", "1 day", "1 week", "5 months", "100000000 years"]
    ),
    *(f'DATE_DIFF("{unit}", t, NOW())' for unit in ["ns", "hour", "week", "year"]),
    *(f'DATE_EXTRACT("{part}", t)' for part in ["hour_of_day", "day_of_year", "nano_of_day"]),
    *(f'DATE_FORMAT("{text}", t)' for text in ["epoch_millis", "week_date", "G yy EEEE z O"]),
    'DATE_UNIT_COUNT("ns", "year", t)',
    "t::keyword",
    "t::date_nanos",
]


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "+18:00"])
@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_the_first_and_last_dates_give_one_answer(tmp_path, unit, zone):
    """Whole pages take short cuts that a few rows do not, and a sanitizer watches both."""
    edges = [-(2**63), 1 - 2**63, -1, 0, 2**63 - 2, 2**63 - 1]

    def answers(values):
        column = pa.array(values, pa.timestamp(unit))
        return evaluate(tmp_path, {"t": column}, EXTREME_DATE_CALLS, f'SET time_zone = "{zone}"; ')

    for edge, row in zip(edges, answers(edges), strict=True):
        assert answers([edge] * 100) == [row] * 100
