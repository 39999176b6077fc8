"""ORC files that pyarrow does not write: old encodings, zones, calendars and unsound statistics."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import orc_bytes as orc
import pytest
from harness import query, query_error
from orc_bytes import DATA, LENGTH, PRESENT, SECONDARY, Column, message, signed, unsigned, zigzag


@pytest.fixture
def source(tmp_path):
    def write(*arguments, **options):
        path = tmp_path / "t.orc"
        path.write_bytes(orc.orc_file(*arguments, **options))
        return f'FROM "{path}"'

    return write


def values(text):
    return [row[0] for row in query(text).rows]


def days(*civil):
    return (date(*civil) - date(1970, 1, 1)).days


@pytest.mark.parametrize("simd", ["on", "off"])
@pytest.mark.parametrize(
    ("encoding", "stream", "expected"),
    [
        (orc.DIRECT_V1, "6100 0e", [7] * 100),
        (orc.DIRECT_V1, "00ff 04 fe 01 d804", [2, 1, 0, -1, 300]),
        (orc.DIRECT_V2, "0a 2710", [5000] * 5),
        (orc.DIRECT_V2, "4402 a6 80", [-3, -1, -3]),  # three bits each
        (orc.DIRECT_V2, "c604 04 03 12 30", [2, 0, -1, -3, -6]),
        # A base of -5, and a patch on the third value.
        (orc.DIRECT_V2, "8603 0721 85 1234 80c0", [-4, -3, 46, -1]),
    ],
)
def test_runs(source, monkeypatch, simd, encoding, stream, expected):
    monkeypatch.setenv("ESQLAKE_SIMD", simd)
    column = Column(orc.LONG, {DATA: bytes.fromhex(stream)}, encoding=encoding)
    assert values(source(len(expected), {"n": column})) == expected


@pytest.mark.parametrize(
    ("name", "zone"),
    [
        ("America/Los_Angeles", "America/Los_Angeles"),
        ("PST", "America/Los_Angeles"),
        ("Australia/Sydney", "Australia/Sydney"),
        ("GMT+08:00", "Etc/GMT-8"),
        (None, "UTC"),
    ],
)
def test_timestamps_are_the_writers_wall_clock(source, name, zone):
    clocks = ["2021-01-15T12:00:00", "2021-07-15T12:00:00", "1960-06-01T00:00:00"]
    origin = datetime(2015, 1, 1, tzinfo=ZoneInfo(zone)).timestamp()
    moments = [datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)) for text in clocks]
    streams = {
        DATA: signed(*[int(moment.timestamp() - origin) for moment in moments]),
        SECONDARY: unsigned(0, 0, 0),
    }
    text = source(3, {"t": Column(orc.TIMESTAMP, streams)}, zone=name)
    assert values(text) == [f"{clock}.000Z" for clock in clocks]


def test_instants_ignore_the_zone_and_round_toward_1970(source):
    origin = int(datetime(2015, 1, 1, tzinfo=UTC).timestamp())
    streams = {DATA: signed(0, -origin - 1), SECONDARY: unsigned(1 << 3 | 2, 5 << 3 | 7)}
    text = source(2, {"t": Column(orc.INSTANT, streams)}, zone="Asia/Tokyo")
    assert values(text) == ["2015-01-01T00:00:00.000001Z", "1969-12-31T23:59:58.500Z"]


def test_unknown_zone(source):
    column = Column(orc.TIMESTAMP, {DATA: signed(0), SECONDARY: unsigned(0)})
    assert "time zone [Mars/Olympus]" in query_error(source(1, {"t": column}, zone="Mars/Olympus"))


def test_a_far_timestamp_that_no_statistics_announce_makes_a_date(source):
    far = (days(9999, 12, 31) - days(2015, 1, 1)) * 86400
    column = Column(orc.TIMESTAMP, {DATA: signed(0, far), SECONDARY: unsigned(0, 0)})
    text = source(2, {"t": column})
    for result in query(text), query(f"{text} | STATS t = MAX(t)"):
        assert result.columns == [("t", "date")]
        assert result.rows[-1] == ["9999-12-31T00:00:00.000Z"]


@pytest.mark.parametrize(
    ("footer", "attributes", "is_hybrid"),
    [
        ([], {}, True),
        ([(11, 1)], {}, True),
        ([(11, 2)], {}, False),
        ([(9, 1)], {}, False),
        ([(11, 1)], {"iceberg.id": "1"}, False),
    ],
)
def test_calendars(source, footer, attributes, is_hybrid):
    stored = [days(1582, 10, 15), days(1582, 10, 14), days(1000, 1, 6)]
    seconds = [(day - days(2015, 1, 1)) * 86400 for day in stored]
    columns = {
        "d": Column(orc.DATE, {DATA: signed(*stored)}, attributes=attributes),
        "t": Column(orc.TIMESTAMP, {DATA: signed(*seconds), SECONDARY: unsigned(0, 0, 0)}),
    }
    old = ["1582-10-04", "1000-01-01"] if is_hybrid else ["1582-10-14", "1000-01-06"]
    expected = [[f"{day}T00:00:00.000Z"] * 2 for day in ["1582-10-15", *old]]
    assert query(source(3, columns, footer=footer)).rows == expected


@pytest.mark.parametrize(("precision", "last"), [(38, 0.123456789), (None, 0.123456)])
def test_decimals_have_scales_of_their_own(source, precision, last):
    data = b"".join(orc.varint(zigzag(number)) for number in (15, -(10**37), 123456789))
    column = Column(orc.DECIMAL, {DATA: data, SECONDARY: signed(1, 2, 9)}, precision=precision)
    assert values(source(3, {"x": column})) == [1.5, -1e35, last]


def test_a_union_is_its_member(source):
    members = {
        "number": Column(orc.INT, {PRESENT: orc.byte_literals(0x80), DATA: signed(7)}),
        "text": Column(orc.VARCHAR, {DATA: b'a"', LENGTH: unsigned(2)}),
    }
    streams = {PRESENT: orc.byte_literals(0xB0), DATA: orc.byte_literals(0, 1, 0)}
    ids = Column(orc.INT, {DATA: signed(0, 1, 2, 3)})
    text = source(4, {"u": Column(orc.UNION, streams, members), "id": ids})
    assert values(text) == ["7", None, '"a\\""', None]
    assert values(f"{text} | WHERE id == 2") == ['"a\\""']
    assert values(f"{text} | WHERE id IN (0, 3)") == ["7", None]


def test_the_types_that_iceberg_marks(source):
    uuid = {DATA: bytes(range(16)), LENGTH: unsigned(16)}
    columns = {
        "u": Column(orc.BINARY, uuid, attributes={"iceberg.binary-type": "UUID"}),
        "t": Column(
            orc.LONG, {DATA: signed(3_600_000_001)}, attributes={"iceberg.long-type": "TIME"}
        ),
    }
    result = query(source(1, columns))
    assert result.columns == [("u", "keyword"), ("t", "time")]
    assert result.rows == [["00010203-0405-0607-0809-0a0b0c0d0e0f", "01:00:00.000001"]]


def test_a_root_that_is_no_struct(source):
    result = query(source(2, Column(orc.INT, {DATA: signed(4, 5)})))
    assert (result.columns, result.rows) == ([("value", "integer")], [[4], [5]])


WRONG_BOUNDS = message((1, 2), (2, message((1, zigzag(100)), (2, zigzag(200)))))


@pytest.mark.parametrize(
    ("statistics", "version"),
    [(WRONG_BOUNDS, 0), (message((1, 0), (10, 0)), 9)],
    ids=["first writer", "written without an index"],
)
def test_unsound_statistics_are_ignored(source, statistics, version):
    column = Column(orc.INT, {DATA: signed(4, 5)}, statistics=statistics)
    text = source(2, {"n": column}, postscript=[(6, version)])
    assert query(f"{text} | STATS MIN(n), COUNT(n)").rows == [[4, 2]]
    assert values(f"{text} | WHERE n == 5") == [5]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"footer": [(10, message((4, 1)))]}, "encryption"),
        ({"postscript": [(4, bytes([1, 99]))]}, "version 1 of the ORC format"),
        ({"postscript": [(2, 40)]}, "codec number 40"),
    ],
)
def test_refusals(source, options, cause):
    assert cause in query_error(source(1, {"n": Column(orc.INT, {DATA: signed(1)})}, **options))


def test_a_code_outside_the_dictionary(source):
    streams = {DATA: unsigned(0, 1), orc.DICTIONARY: b"a", LENGTH: unsigned(1)}
    column = Column(orc.STRING, streams, encoding=orc.DICTIONARY_V1, dictionary_size=1)
    error = query_error(source(2, {"s": column}))
    assert 't.orc: column "s", stripe 0: a value points outside the dictionary' in error


def test_nesting_is_limited(source):
    column = Column(orc.INT, {DATA: signed(1)})
    for _ in range(200):
        column = Column(orc.STRUCT, {}, {"a": column})
    assert "120 levels" in query_error(source(1, column))
