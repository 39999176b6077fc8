"""The benchmark's tables, generated from fixed seeds."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Integers: TypeAlias = NDArray[np.int64]

LOG_ROWS = 10_000_000
LOG_START = np.datetime64("2026-03-01", "us")
LOG_DAYS = 35
USERS = 2_000_000
URLS = 300_000

# The one request id that is not random, for queries that look for a single row.
NEEDLE = 4_242_424_242_424_242

SERVICES = """gateway search catalog cart checkout auth profile images reviews payments inventory
    shipping pricing mail ads billing support export admin audit""".split()
WORDS = """account archive basket camera coffee delivery desk garden guitar jacket kettle ladder
    lamp laptop mirror monitor notebook order pillow printer rug sandal scarf speaker table tent
    towel umbrella wallet watch""".split()
OUTCOMES = {
    "served from cache": 40,
    "served from origin": 35,
    "redirected to login": 8,
    "rejected by rate limit": 6,
    "retried after connection reset": 5,
    "rejected by validation": 4,
    "failed with upstream timeout": 1.5,
    "failed with database deadlock": 0.5,
}
STATUSES = {200: 78, 304: 7, 302: 4, 404: 4, 201: 2, 400: 1.5, 401: 1, 500: 1.5, 503: 0.7, 504: 0.3}
METHODS = {"GET": 78, "POST": 15, "PUT": 4, "DELETE": 2, "HEAD": 1}


class Dice:
    """Draws whole columns of one length."""

    def __init__(self, seed: int, rows: int) -> None:
        self.random = np.random.default_rng(seed)
        self.rows = rows

    def fractions(self) -> NDArray[np.float64]:
        return self.random.random(self.rows)

    def between(self, least: int, most: int) -> Integers:
        return self.random.integers(least, most, self.rows, endpoint=True)

    def skewed(self, count: int, power: float) -> Integers:
        """Ranks below `count`, the low ones the more common the higher the power."""
        return (count * self.fractions() ** power).astype(np.int64)

    def one_of(self, values: list[str]) -> pa.Array:
        return pa.array(values).take(self.between(0, len(values) - 1))

    def weighted(self, weights: Mapping[str, float] | Mapping[int, float]) -> pa.Array:
        shares = np.cumsum(list(weights.values()))
        picks = np.searchsorted(shares, self.fractions() * shares[-1])
        return pa.array(list(weights)).take(picks)

    def chance(self, share: float) -> NDArray[np.bool_]:
        return self.fractions() < share


class KeyedDice(Dice):
    """Rows with one key get the same draws, as if from a pool too large to build."""

    def __init__(self, seed: int, keys: Integers) -> None:
        super().__init__(seed, len(keys))
        self.keys = keys.astype(np.uint64)

    def bits(self) -> NDArray[np.uint64]:
        mixed = self.keys
        for factor in self.random.integers(2**62, 2**63, 2, dtype=np.uint64):
            mixed = (mixed + factor) * (factor | np.uint64(1))
            mixed ^= mixed >> np.uint64(32)
        return mixed

    def fractions(self) -> NDArray[np.float64]:
        return (self.bits() >> np.uint64(11)).astype(np.int64) / 2**53

    def between(self, least: int, most: int) -> Integers:
        return (self.bits() % np.uint64(most - least + 1)).astype(np.int64) + least


def in_pieces(piece: Callable[[int, int, int], pa.Table], total: int) -> Iterator[pa.Table]:
    """For a table too large to hold: `piece` takes its first row, its rows and the total."""
    rows = 500_000
    return (piece(first, min(rows, total - first), total) for first in range(0, total, rows))


def concat(*parts: str | pa.Array | Integers) -> pa.Array:
    texts = [part if isinstance(part, str) else pc.cast(part, pa.string()) for part in parts]
    return pc.binary_join_element_wise(*texts, "")


def url_pool() -> pa.Array:
    dice = Dice(1, URLS)
    page = concat(
        "/", dice.one_of(SERVICES), "/", dice.one_of(WORDS), "/", dice.between(1, 999_999)
    )
    return pc.if_else(dice.chance(0.3), concat(page, "?ref=", dice.one_of(WORDS)), page)


def address_pool(count: int) -> pa.Array:
    dice = Dice(2, count)
    octets = [dice.between(1, 223), *(dice.between(0, 255) for _ in range(3))]
    return concat(octets[0], ".", octets[1], ".", octets[2], ".", octets[3])


def logs(rows: int = LOG_ROWS) -> pa.Table:
    """Web requests over five weeks, in order of arrival: up to two seconds out of time order."""
    dice = Dice(3, rows)
    span = LOG_DAYS * 86_400_000
    millis = np.arange(rows) * (span - 2000) // rows + dice.between(0, 1999)
    request_id = dice.between(0, 2**62)
    request_id[rows * 5 // 7] = NEEDLE
    service = pa.array(SERVICES).take(dice.skewed(len(SERVICES), 2))
    user = dice.skewed(USERS, 2)
    latency = np.round(dice.random.lognormal(3.5, 1.1, rows), 3)
    return pa.table(
        {
            "ts": LOG_START + millis.astype("timedelta64[ms]"),
            "request_id": request_id,
            "service": service,
            "host": concat(service, "-", dice.between(1, 12)),
            "method": dice.weighted(METHODS),
            "status": dice.weighted(STATUSES).cast(pa.int32()),
            "url": url_pool().take(dice.skewed(URLS, 5)),
            "user_id": pa.array(user * 7919 % USERS + 10_000_000, mask=dice.chance(0.03)),
            "client_ip": address_pool(USERS // 2).take(user // 2),
            "bytes": dice.random.lognormal(8.5, 1.4, rows).astype(np.int64),
            "latency": latency,
            "message": concat(
                dice.one_of(WORDS),
                " request ",
                dice.weighted(OUTCOMES),
                " in ",
                latency.astype(np.int64),
                " ms on worker ",
                dice.between(1, 64),
            ),
        }
    )


def tagged(rows: int = 5_000_000) -> pa.Table:
    """Rows with up to five tags and three scores each."""
    dice = Dice(4, rows)

    def offsets(most: int) -> NDArray[np.int32]:
        return np.concatenate([[0], np.cumsum(dice.between(1, most))]).astype(np.int32)

    tag_offsets, score_offsets = offsets(5), offsets(3)
    pool = pa.array([f"{word}-{number}" for word in WORDS for number in range(30)])
    tags = pool.take(Dice(5, int(tag_offsets[-1])).skewed(len(pool), 3))
    scores = Dice(6, int(score_offsets[-1])).between(0, 1000)
    return pa.table(
        {
            "id": np.arange(rows),
            "tags": pa.ListArray.from_arrays(tag_offsets, tags),
            "scores": pa.ListArray.from_arrays(score_offsets, scores),
        }
    )


def users() -> pa.Table:
    """One row for every other user of the logs."""
    dice = Dice(7, USERS // 2)
    return pa.table(
        {
            "user_id": dice.random.permutation(USERS)[: dice.rows] + 10_000_000,
            "plan": dice.weighted({"free": 80, "plus": 15, "business": 4, "enterprise": 1}),
            "age": dice.between(18, 90),
        }
    )


def hosts() -> pa.Table:
    names = [f"{service}-{number}" for service in SERVICES for number in range(1, 13)]
    zones = [f"{side}-{letter}" for side in ("east", "west") for letter in "abc"]
    return pa.table({"host": names, "zone": Dice(8, len(names)).one_of(zones)})


def wide(rows: int = 200_000) -> pa.Table:
    """120 columns: integers, doubles and words in turn."""
    dice = Dice(9, rows)
    columns = {}
    for number in range(40):
        columns[f"count_{number}"] = pa.array(dice.skewed(100_000, 3))
        columns[f"ratio_{number}"] = pa.array(np.round(dice.random.random(rows) * 100, 4))
        columns[f"label_{number}"] = dice.one_of(WORDS)
    return pa.table(columns)


def quoted(rows: int = 1_000_000) -> pa.Table:
    """Free text full of commas, quotes and line breaks."""
    dice = Dice(10, rows)
    ending = dice.weighted(
        {".": 70, ".\nWould buy again, maybe.": 25, '.\n\n"Five" stars,\nno less': 5}
    )
    return pa.table(
        {
            "id": np.arange(rows),
            "title": concat(dice.one_of(WORDS), ", ", dice.between(5, 40), '" wide'),
            "review": concat(
                'I asked for a "', dice.one_of(WORDS), '", got a ', dice.one_of(WORDS), ending
            ),
            "product": dice.one_of(WORDS),
            "stars": dice.between(1, 5),
        }
    )


def nested(rows: int = 1_000_000) -> pa.Table:
    """The logs as events with objects three deep."""
    flat = logs(rows).combine_chunks()

    def group(*names: str, **inner: pa.Array) -> pa.Array:
        children = {name: flat[name].chunk(0) for name in names} | inner
        return pa.StructArray.from_arrays(list(children.values()), list(children))

    return pa.table(
        {
            "ts": flat["ts"],
            "origin": group("service", "host"),
            "http": group(
                request=group("method", "url", "request_id"),
                response=group("status", "bytes", "latency"),
            ),
            "client": group("client_ip", "user_id"),
            "message": flat["message"],
        }
    )


def decimal(hundredths: Integers) -> pa.Array:
    words = np.column_stack([hundredths, np.zeros_like(hundredths)])
    return pa.Array.from_buffers(pa.decimal128(15, 2), len(hundredths), [None, pa.py_buffer(words)])


def comments(dice: Dice) -> pa.Array:
    """10 to 43 characters cut from a pool of text, as in TPC-H; the words are our own."""
    vocabulary = WORDS + "slowly boldly above beside the final pending special sleep wake".split()
    pool = " ".join(Dice(12, 1_000_000).one_of(vocabulary).to_pylist()).encode()
    views = np.zeros((dice.rows, 4), np.int32)
    views[:, 0], views[:, 3] = dice.between(13, 43), dice.between(0, len(pool) - 44)
    views[:, 1] = np.ndarray(len(pool) - 3, np.int32, pool, strides=(1,))[views[:, 3]]
    buffers = [None, pa.py_buffer(views), pa.py_buffer(pool)]
    text = pa.Array.from_buffers(pa.string_view(), dice.rows, buffers).cast(pa.string())
    # A view of up to 12 bytes is laid out differently, so the shortest are cut afterwards.
    return pc.if_else(dice.chance(3 / 34), pc.utf8_slice_codeunits(text, 0, 11), text)


def lineitem(orders: int = 1_500_000) -> pa.Table:
    """TPC-H's LINEITEM at scale factor 1, with the distributions of its clause 4.2.3."""

    def day(year: int, month: int, day_of_month: int) -> int:
        return (date(year, month, day_of_month) - date(1970, 1, 1)).days

    def dates(days: Integers) -> pa.Array:
        return pa.array(days.astype(np.int32), pa.date32())

    per_order = Dice(11, orders)
    lines = per_order.between(1, 7)
    order = np.repeat(np.arange(orders), lines)
    ordered = per_order.between(day(1992, 1, 1), day(1998, 12, 31) - 151)[order]
    dice = Dice(13, len(order))
    suppliers, today = 10_000, day(1995, 6, 17)
    part, quantity = dice.between(1, 200_000), dice.between(1, 50)
    step = suppliers // 4 + (part - 1) // suppliers
    price = 90_000 + part // 10 % 20_001 + 100 * (part % 1000)
    shipped = ordered + dice.between(1, 121)
    received = shipped + dice.between(1, 30)
    return pa.table(
        {
            "l_orderkey": order // 8 * 32 + order % 8 + 1,
            "l_partkey": part,
            "l_suppkey": (part + dice.between(0, 3) * step) % suppliers + 1,
            "l_linenumber": (np.arange(dice.rows) - (np.cumsum(lines) - lines)[order] + 1).astype(
                np.int32
            ),
            "l_quantity": decimal(quantity * 100),
            "l_extendedprice": decimal(quantity * price),
            "l_discount": decimal(dice.between(0, 10)),
            "l_tax": decimal(dice.between(0, 8)),
            "l_returnflag": pc.if_else(received <= today, dice.one_of(["R", "A"]), "N"),
            "l_linestatus": pc.if_else(shipped > today, "O", "F"),
            "l_shipdate": dates(shipped),
            "l_commitdate": dates(ordered + dice.between(30, 90)),
            "l_receiptdate": dates(received),
            "l_shipinstruct": dice.one_of(
                ["DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"]
            ),
            "l_shipmode": dice.one_of(["REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"]),
            "l_comment": comments(dice),
        }
    )
