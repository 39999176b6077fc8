"""Web analytics in ClickBench's schema, with roughly its shares of distinct and empty values."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bench.tables import WORDS, Dice, Integers, KeyedDice, concat, in_pieces

JULY = np.datetime64("2013-07-01", "s")

# The values that queries look for.
COUNTER = 62
USER = 435_090_932_899_640_449
REFERER_HASH = 3_594_120_000_172_545_465
URL_HASH = 2_868_770_270_353_813_622

SYLLABLES = "ба ве ги до жу за ки ло му не ор пи ра со ту фе хо це чи ша".split()
RUSSIAN = [a + b + c for a in SYLLABLES for b in SYLLABLES for c in ("н", "ть", "ский", "ая", "ов")]
MODELS = ["iPad", "iPhone", "A500", "N8-00", *(f"GT-I{9000 + 5 * n}" for n in range(160))]

# The columns that only SELECT * reads, by type and by how many values they take.
OTHERS = {
    (pa.int16(), 2): """JavaEnable GoodEvent CounterClass CookieEnable JavascriptEnable IsMobile
        IsArtifical SilverlightVersion4 IsNotBounce IsOldCounter IsEvent IsParameter WithHash Sex
        ParamCurrencyID HasGCLID SocialSourceNetworkID HTTPError""",
    (pa.int16(), 30): """OS UserAgent ResolutionDepth FlashMajor FlashMinor NetMajor NetMinor
        UserAgentMajor ClientTimeZone SilverlightVersion1 SilverlightVersion2 Age Income Robotness
        HistoryLength""",
    (pa.int16(), 900): "ResolutionHeight RefererCategoryID URLCategoryID Interests",
    (pa.int32(), 4): "SilverlightVersion3 CodeVersion WindowName OpenerName CLID",
    (pa.int32(), 700): """RefererRegionID URLRegionID SendTiming DNSTiming ConnectTiming
        ResponseStartTiming ResponseEndTiming FetchTiming""",
    (pa.int32(), 2**31): "IPNetworkID RemoteIP HID",
    (pa.int64(), 2): "ParamPrice",
    (pa.int64(), 2**62): "FUniqID",
    (pa.string(), 1): """Params OriginalURL SocialNetwork SocialAction SocialSourcePage ParamOrderID
        OpenstatServiceName OpenstatCampaignID OpenstatAdID OpenstatSourceID UTMSource UTMMedium
        UTMCampaign UTMContent UTMTerm FromTag""",
    (pa.string(), 12): """FlashMinor2 UserAgentMinor PageCharset HitColor BrowserLanguage
        BrowserCountry ParamCurrency""",
}


def address(keys: Integers, site: Integers) -> pa.Array:
    dice, host = KeyedDice(1, keys), KeyedDice(2, site)
    page = concat(
        host.one_of(["http://", "http://www.", "https://"]),
        host.one_of(WORDS),
        "-",
        site,
        ".ru/",
        dice.one_of(WORDS),
        "/",
        pc.if_else(dice.chance(0.0004), "google", dice.one_of(WORDS)),
        "/",
        dice.between(1, 9_999_999),
    )
    search = concat(page, "?sort=", dice.one_of(WORDS), "&session=", dice.between(0, 2**62))
    tracked = concat(search, "&from=http%3A%2F%2F", dice.one_of(WORDS), ".ru%2F", keys, "%2Findex")
    return pc.if_else(dice.chance(0.4), page, pc.if_else(dice.chance(0.5), search, tracked))


def phrase(keys: Integers, words: int) -> pa.Array:
    dice = KeyedDice(words, keys)
    parts = [pa.array(RUSSIAN).take(dice.skewed(len(RUSSIAN), 2)) for _ in range(words)]
    rest = [pc.if_else(dice.chance(0.7), part, None) for part in parts[2:]]
    brand = pc.if_else(dice.chance(0.002), "Google", None)
    return pc.binary_join_element_wise(*parts[:2], *rest, brand, " ", null_handling="skip")


def planted(keys: Integers, key: int, value: int) -> Integers:
    return np.where(keys == key, value, KeyedDice(3, keys).between(0, 2**62))


def piece(first: int, rows: int, total: int) -> pa.Table:
    """Sorted by counter, day and user. A visit is a few hits of one user."""
    dice = Dice(first + 7, rows)
    visit = KeyedDice(4, first + np.cumsum(dice.chance(0.3)))
    counter = np.where(visit.chance(0.008), COUNTER, visit.skewed(6500, 9) + 100)
    user = visit.skewed(total // 3 + 1, 1.7)
    second = visit.between(0, 31 * 86_400 - 601) + dice.between(0, 600)
    order = np.lexsort((second, user, second // 86_400, counter))
    counter, user, second = counter[order], user[order], second[order]

    person = KeyedDice(5, user)
    page = counter * 2**32 + dice.skewed(total // 30 + 1, 7)
    origin = dice.skewed(total // 2 + 1, 6)
    searched = dice.chance(0.13)
    on_phone = person.chance(0.055)
    time = JULY + second.astype("timedelta64[s]")

    def small(values: Integers | NDArray[np.bool_]) -> pa.Array:
        return pa.array(values.astype(np.int16))

    columns = {
        "WatchID": dice.between(2**62, 2**63 - 1),
        "Title": pc.if_else(dice.chance(0.15), "", phrase(page // 2, 10)),
        "EventTime": time,
        "EventDate": time.astype("datetime64[D]"),
        "CounterID": counter.astype(np.int32),
        "ClientIP": KeyedDice(6, user // 2).between(-(2**31), 2**31 - 1).astype(np.int32),
        "RegionID": person.skewed(9000, 12).astype(np.int32),
        "UserID": planted(user, 100, USER),
        "URL": address(page, counter),
        "Referer": pc.if_else(
            dice.chance(0.19), "", address(origin, KeyedDice(7, origin).skewed(30_000, 9))
        ),
        "IsRefresh": small(dice.chance(0.07)),
        "ResolutionWidth": small(person.skewed(150, 4) * 8 + 1024),
        "MobilePhone": small(on_phone * (person.skewed(60, 5) + 1)),
        "MobilePhoneModel": pc.if_else(
            on_phone, pa.array(MODELS).take(person.skewed(len(MODELS), 9)), ""
        ),
        "TraficSourceID": small(dice.skewed(10, 2) - 1),
        "SearchEngineID": small(searched * (dice.skewed(90, 12) + 2)),
        "SearchPhrase": pc.if_else(searched, phrase(dice.skewed(total // 7 + 1, 2.5), 5), ""),
        "AdvEngineID": small(dice.chance(0.0063) * (dice.skewed(18, 4) + 2)),
        "WindowClientWidth": small(person.skewed(900, 5) + 990),
        "WindowClientHeight": small(person.skewed(500, 3) + 500),
        "ClientEventTime": time + person.between(-12, 12).astype("timedelta64[h]"),
        "IsLink": small(dice.chance(0.08)),
        "IsDownload": small(dice.chance(0.005)),
        "DontCountHits": small(dice.chance(0.09)),
        "LocalEventTime": time + person.between(0, 9).astype("timedelta64[h]"),
        "RefererHash": planted(origin, 0, REFERER_HASH),
        "URLHash": planted(page, COUNTER * 2**32, URL_HASH),
    }
    for (kind, count), names in OTHERS.items():
        for name in names.split():
            picks = person.skewed(count, 3)
            is_text = pa.types.is_string(kind)
            columns[name] = pa.array(["", *WORDS]).take(picks) if is_text else pa.array(picks, kind)
    return pa.table(columns)


def hits(total: int) -> Iterator[pa.Table]:
    return in_pieces(piece, total)
