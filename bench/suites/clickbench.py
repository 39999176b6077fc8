"""The shapes of ClickBench's 43 queries. Sorts end in the keys, so that no ties are left open, and
an OFFSET is folded into its LIMIT."""

from bench.hits import COUNTER, REFERER_HASH, URL_HASH, USER
from bench.model import Override, Query


def quoted(text: str) -> str:
    """An ES|QL expression as SQL."""
    for old, new in {'"': "'", "==": "=", "!=": "<>", "*google*": "%google%"}.items():
        text = text.replace(old, new)
    text = text.replace("*Google*", "%Google%").replace("*.google.*", "%.google.%")
    text = text.replace("'2013", "DATE '2013")
    return text.replace("COUNT_DISTINCT(", "COUNT(DISTINCT ")


def total(name: str, values: str, where: str = "") -> Query:
    return Query(
        name,
        f"FROM $hits {where and '| WHERE ' + where} | STATS {values}",
        f"SELECT {quoted(values)} FROM $hits {where and 'WHERE ' + quoted(where)}",
    )


def top(name: str, keys: str, by: str, also: str = "", where: str = "", limit: int = 10) -> Query:
    """The groups with the highest value of `by`."""
    also = also and ", " + also
    return Query(
        name,
        f"""FROM $hits {where and "| WHERE " + where} | STATS c = {by}{also} BY {keys}
        | SORT c DESC, {keys} | LIMIT {limit}""",
        f"""SELECT {quoted(by)} AS c{quoted(also)}, {keys} FROM $hits
        {where and "WHERE " + quoted(where)} GROUP BY {keys}
        ORDER BY c DESC, {keys} LIMIT {limit}""",
    )


def first_phrases(name: str, order: str) -> Query:
    return Query(
        name,
        f"FROM $hits | WHERE {SEARCHED} | SORT {order} | LIMIT 10 | KEEP SearchPhrase",
        f"SELECT SearchPhrase FROM $hits WHERE {quoted(SEARCHED)} ORDER BY {order} LIMIT 10",
    )


COUNT = "COUNT(*)"
USERS = "COUNT_DISTINCT(UserID)"
SEARCHED = 'SearchPhrase != ""'
ON_PHONE = 'MobilePhoneModel != ""'
SCREENS = "SUM(IsRefresh), AVG(ResolutionWidth)"
JULY = f'CounterID == {COUNTER} AND EventDate >= "2013-07-01" AND EventDate <= "2013-07-31"'
VIEWS = f"{JULY} AND IsRefresh == 0"
HOST = r"^https?://(?:www\.)?([^/]+)/.*$"
IN_CHARACTERS: Override = {"length(": "lengthUTF8("}
SHIFTS = range(90)

QUERIES = [
    total("q01", COUNT),
    total("q02", COUNT, "AdvEngineID != 0"),
    total("q03", "SUM(AdvEngineID), COUNT(*), AVG(ResolutionWidth)"),
    Query(
        "q04",
        "FROM $hits | STATS AVG(UserID)",
        "SELECT AVG(UserID) FROM $hits",
        clickhouse={"AVG(UserID)": "AVG(toFloat64(UserID))"},
    ),
    total("q05", USERS),
    total("q06", "COUNT_DISTINCT(SearchPhrase)"),
    total("q07", "MIN(EventDate), MAX(EventDate)"),
    top("q08", "AdvEngineID", COUNT, where="AdvEngineID != 0", limit=100),
    top("q09", "RegionID", USERS),
    top("q10", "RegionID", COUNT, f"SUM(AdvEngineID), AVG(ResolutionWidth), {USERS}"),
    top("q11", "MobilePhoneModel", USERS, where=ON_PHONE),
    top("q12", "MobilePhone, MobilePhoneModel", USERS, where=ON_PHONE),
    top("q13", "SearchPhrase", COUNT, where=SEARCHED),
    top("q14", "SearchPhrase", USERS, where=SEARCHED),
    top("q15", "SearchEngineID, SearchPhrase", COUNT, where=SEARCHED),
    top("q16", "UserID", COUNT),
    top("q17", "UserID, SearchPhrase", COUNT),
    Query(
        "q18",
        "FROM $hits | STATS COUNT(*) BY UserID, SearchPhrase | LIMIT 10",
        "SELECT COUNT(*), UserID, SearchPhrase FROM $hits GROUP BY UserID, SearchPhrase LIMIT 10",
        digest="SELECT count(*) FROM answer",  # any ten groups will do
    ),
    Query(
        "q19",
        """FROM $hits
        | STATS c = COUNT(*) BY UserID, m = DATE_EXTRACT("minute_of_hour", EventTime), SearchPhrase
        | SORT c DESC, UserID, m, SearchPhrase | LIMIT 10""",
        """SELECT COUNT(*) AS c, UserID, extract(minute FROM EventTime) AS m, SearchPhrase
        FROM $hits GROUP BY UserID, m, SearchPhrase
        ORDER BY c DESC, UserID, m, SearchPhrase LIMIT 10""",
    ),
    Query(
        "q20",
        f"FROM $hits | WHERE UserID == {USER} | KEEP UserID",
        f"SELECT UserID FROM $hits WHERE UserID = {USER}",
    ),
    total("q21", COUNT, 'URL LIKE "*google*"'),
    top("q22", "SearchPhrase", COUNT, "MIN(URL)", f'URL LIKE "*google*" AND {SEARCHED}'),
    top(
        "q23",
        "SearchPhrase",
        COUNT,
        f"MIN(URL), MIN(Title), {USERS}",
        f'Title LIKE "*Google*" AND URL NOT LIKE "*.google.*" AND {SEARCHED}',
    ),
    Query(
        "q24",
        'FROM $hits | WHERE URL LIKE "*google*" | SORT EventTime, WatchID | LIMIT 10',
        "SELECT * FROM $hits WHERE URL LIKE '%google%' ORDER BY EventTime, WatchID LIMIT 10",
    ),
    first_phrases("q25", "EventTime, WatchID"),
    first_phrases("q26", "SearchPhrase"),
    first_phrases("q27", "EventTime, SearchPhrase"),
    Query(
        "q28",
        """FROM $hits | WHERE URL != "" | STATS l = AVG(LENGTH(URL)), c = COUNT(*) BY CounterID
        | WHERE c > 5000 | SORT l DESC | LIMIT 25""",
        """SELECT AVG(length(URL)) AS l, COUNT(*) AS c, CounterID FROM $hits WHERE URL <> ''
        GROUP BY CounterID HAVING COUNT(*) > 5000 ORDER BY l DESC LIMIT 25""",
        clickhouse=IN_CHARACTERS,
    ),
    Query(
        "q29",
        f'''FROM $hits | WHERE Referer != ""
        | STATS l = AVG(LENGTH(Referer)), c = COUNT(*), MIN(Referer)
            BY k = REPLACE(Referer, """{HOST}""", "$1")
        | WHERE c > 5000 | SORT l DESC | LIMIT 25''',
        rf"""SELECT AVG(length(Referer)) AS l, COUNT(*) AS c, MIN(Referer),
            regexp_replace(Referer, '{HOST}', '\1') AS k
        FROM $hits WHERE Referer <> '' GROUP BY k HAVING COUNT(*) > 5000
        ORDER BY l DESC LIMIT 25""",
        clickhouse={"length(": "lengthUTF8(", "regexp_replace": "replaceRegexpOne"},
        polars=lambda pl, hits: (
            hits.filter(pl.col("Referer") != "")
            .group_by(k=pl.col("Referer").str.replace(HOST, "$1"))
            .agg(l=pl.col("Referer").str.len_chars().mean(), c=pl.len(), m=pl.min("Referer"))
            .filter(pl.col("c") > 5000)
            .sort("l", descending=True)
            .head(25)
            .select("l", "c", "m", "k")
        ),
    ),
    Query(
        "q30",
        "FROM $hits | STATS " + ", ".join(f"SUM(ResolutionWidth + {n})" for n in SHIFTS),
        f"SELECT {', '.join(f'SUM(ResolutionWidth + {n}) AS s{n}' for n in SHIFTS)} FROM $hits",
    ),
    top("q31", "SearchEngineID, ClientIP", COUNT, SCREENS, SEARCHED),
    top("q32", "WatchID, ClientIP", COUNT, SCREENS, SEARCHED),
    top("q33", "WatchID, ClientIP", COUNT, SCREENS),
    top("q34", "URL", COUNT),
    Query(
        "q35",
        "FROM $hits | STATS c = COUNT(*) BY one = 1, URL | SORT c DESC, URL | LIMIT 10",
        """SELECT COUNT(*) AS c, 1 AS one, URL FROM $hits GROUP BY URL
        ORDER BY c DESC, URL LIMIT 10""",
    ),
    Query(
        "q36",
        """FROM $hits
        | STATS n = COUNT(*) BY ClientIP, a = ClientIP - 1, b = ClientIP - 2, c = ClientIP - 3
        | SORT n DESC, ClientIP | LIMIT 10""",
        """SELECT COUNT(*) AS n, ClientIP, ClientIP - 1 AS a, ClientIP - 2 AS b, ClientIP - 3 AS c
        FROM $hits GROUP BY ClientIP, a, b, c ORDER BY n DESC, ClientIP LIMIT 10""",
    ),
    top("q37", "URL", COUNT, where=f'{VIEWS} AND DontCountHits == 0 AND URL != ""'),
    top("q38", "Title", COUNT, where=f'{VIEWS} AND DontCountHits == 0 AND Title != ""'),
    top("q39", "URL", COUNT, where=f"{VIEWS} AND IsLink != 0 AND IsDownload == 0", limit=1010),
    Query(
        "q40",
        f"""FROM $hits | WHERE {VIEWS} | STATS c = COUNT(*) BY TraficSourceID, SearchEngineID,
            AdvEngineID, Src = CASE(SearchEngineID == 0 AND AdvEngineID == 0, Referer, ""), URL
        | SORT c DESC, TraficSourceID, SearchEngineID, AdvEngineID, Src, URL | LIMIT 1010""",
        f"""SELECT COUNT(*) AS c, TraficSourceID, SearchEngineID, AdvEngineID,
            CASE WHEN SearchEngineID = 0 AND AdvEngineID = 0 THEN Referer ELSE '' END AS Src, URL
        FROM $hits WHERE {quoted(VIEWS)}
        GROUP BY TraficSourceID, SearchEngineID, AdvEngineID, Src, URL
        ORDER BY c DESC, TraficSourceID, SearchEngineID, AdvEngineID, Src, URL LIMIT 1010""",
    ),
    top(
        "q41",
        "URLHash, EventDate",
        COUNT,
        where=f"{VIEWS} AND TraficSourceID IN (-1, 6) AND RefererHash == {REFERER_HASH}",
        limit=110,
    ),
    top(
        "q42",
        "WindowClientWidth, WindowClientHeight",
        COUNT,
        where=f"{VIEWS} AND DontCountHits == 0 AND URLHash == {URL_HASH}",
        limit=10_010,
    ),
    Query(
        "q43",
        f"""FROM $hits | WHERE CounterID == {COUNTER} AND EventDate >= "2013-07-14"
            AND EventDate <= "2013-07-15" AND IsRefresh == 0 AND DontCountHits == 0
        | STATS COUNT(*) BY m = DATE_TRUNC(1 minute, EventTime) | SORT m | LIMIT 1010""",
        f"""SELECT COUNT(*), date_trunc('minute', EventTime) AS m FROM $hits
        WHERE CounterID = {COUNTER} AND EventDate >= DATE '2013-07-14'
            AND EventDate <= DATE '2013-07-15' AND IsRefresh = 0 AND DontCountHits = 0
        GROUP BY m ORDER BY m LIMIT 1010""",
        clickhouse={
            "date_trunc('minute', EventTime)": "toDateTime64(toStartOfMinute(EventTime), 3)"
        },
    ),
]
