"""String, pattern and multivalue functions against Python, on seeded random columns.

Columns are read from plain Parquet pages, where kernels search a whole block at once, and also
after a filter, where they go string by string.
"""

import base64
import hashlib
import json
import os
import random
import re
import statistics
from functools import cache
from urllib.parse import quote_plus

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query

ALPHABET = "aaabbbcAB  ,/019"


def random_text(rng):
    alphabet = ALPHABET + ("éß😀" if rng.random() < 0.2 else "")
    return "".join(rng.choices(alphabet, k=rng.choice([0, 1, 2, 3, 5, 8, rng.randrange(200)])))


def write(folder, **columns):
    path = folder / "data.parquet"
    count = len(next(iter(columns.values())))
    pq.write_table(pa.table({"id": range(count), **columns}), path, use_dictionary=False)
    return path


def evaluate(path, expressions, before="", **keywords):
    """The values of each expression, as one list an expression."""
    names = [f"e{i}" for i in range(len(expressions))]
    fields = ", ".join(f"{name} = {text}" for name, text in zip(names, expressions, strict=True))
    result = query(f'FROM "{path}" {before} | EVAL {fields} | KEEP {", ".join(names)}', **keywords)
    return [list(column) for column in zip(*result.rows, strict=True)]


def multivalue(values):
    return None if not values else values[0] if len(values) == 1 else values


def replaced(pattern, replacement):
    return lambda s: re.sub(pattern, replacement, s, flags=re.ASCII)


STRING_FUNCTIONS = {
    "LENGTH(s)": len,
    "SUBSTRING(s, 3, 30)": lambda s: s[2:32],
    "SUBSTRING(s, -4)": lambda s: s[-4:],
    "TO_UPPER(s)": str.upper,
    "TO_LOWER(s)": str.lower,
    "REVERSE(s)": lambda s: s[::-1],
    "TRIM(s)": str.strip,
    'CONCAT(s, "-", s)': lambda s: f"{s}-{s}",
    'CONTAINS(s, "ab")': lambda s: "ab" in s,
    'CONTAINS(TO_LOWER(s), "aba ")': lambda s: "aba " in s.lower(),
    'ENDS_WITH(s, "b")': lambda s: s.endswith("b"),
    'LOCATE(s, "ba", 2)': lambda s: s.find("ba", 1) + 1,
    'SPLIT(s, ",")': lambda s: multivalue(s.split(",")),
    'SPLIT(s, "aa")': lambda s: multivalue(s.split("aa")),
    's LIKE "*ab*c*"': lambda s: bool(re.search("ab.*c", s)),
    's LIKE ("a*b", "*é?a*")': lambda s: bool(re.fullmatch("a.*b|.*é.a.*", s)),
    'REPLACE(s, "ab", "é")': replaced("ab", "é"),
    'REPLACE(s, "[ab]+", "<$0>")': replaced("[ab]+", r"<\g<0>>"),
    'REPLACE(s, "[^a]", "")': replaced("[^a]", ""),
    'REPLACE(s, "[a-c]", "xy")': replaced("[a-c]", "xy"),
    'REPLACE(s, "abc?(.)", "$1")': replaced("abc?(.)", r"\1"),
    'REPLACE(s, "ab{2}|0", "")': replaced("ab{2}|0", ""),
    'REPLACE(s, """\\x61\\x62b""", "")': replaced("abb", ""),
    "TO_BASE64(s)": lambda s: base64.b64encode(s.encode()).decode(),
    "FROM_BASE64(TO_BASE64(s))": str,
    "URL_ENCODE(s)": quote_plus,
    "URL_DECODE(URL_ENCODE(s))": str,
    "MD5(s)": lambda s: hashlib.md5(s.encode()).hexdigest(),
    "SHA1(s)": lambda s: hashlib.sha1(s.encode()).hexdigest(),
    "SHA256(s)": lambda s: hashlib.sha256(s.encode()).hexdigest(),
    'MV_FIRST(SPLIT(s, " "))': lambda s: s.split(" ")[0],
}


@pytest.mark.parametrize("simd", ["on", "off"])
@pytest.mark.parametrize("filtered", [False, True])
def test_string_functions(tmp_path, simd, filtered):
    rng = random.Random(1)
    texts = [None if rng.random() < 0.1 else random_text(rng) for _ in range(5000)]
    before = "| WHERE id % 3 == 0" if filtered else ""
    environment = {**os.environ, "ESQLAKE_SIMD": simd}
    columns = evaluate(write(tmp_path, s=texts), list(STRING_FUNCTIONS), before, env=environment)
    for (text, function), column in zip(STRING_FUNCTIONS.items(), columns, strict=True):
        kept = texts[:: 3 if filtered else 1]
        assert column == [None if s is None else function(s) for s in kept], text


def random_regex(rng, depth):
    """A pattern in Lucene's syntax, and a function that says whether a string matches it."""
    kind = rng.choice("LLL..@" if depth == 0 else "LCCCC||&~*?{")
    if kind == "L":
        word = "".join(rng.choices("abé", k=rng.randint(1, 3)))
        return word, lambda s: s == word
    if kind in ".@":
        return rng.choice(
            [
                (".", lambda s: len(s) == 1),
                ("[^a]", lambda s: len(s) == 1 and s != "a"),
                (".*", lambda s: True),
            ]
        )
    (p, f), (q, g) = random_regex(rng, depth - 1), random_regex(rng, depth - 1)

    def then(first, second):
        return cache(lambda s: any(first(s[:i]) and second(s[i:]) for i in range(len(s) + 1)))

    @cache
    def star(s):
        return not s or any(f(s[:i]) and star(s[i:]) for i in range(1, len(s) + 1))

    return {
        "C": (f"({p})({q})", then(f, g)),
        "|": (f"({p})|({q})", lambda s: f(s) or g(s)),
        "&": (f"({p})&({q})", lambda s: f(s) and g(s)),
        "~": (f"~({p})", lambda s: not f(s)),
        "*": (f"({p})*", star),
        "?": (f"({p})?", lambda s: not s or f(s)),
        "{": (f"({p}){{1,2}}", then(f, lambda s: not s or f(s))),
    }[kind]


def test_rlike_means_what_its_operators_define(tmp_path):
    rng = random.Random(2)
    texts = ["".join(rng.choices("aabbé", k=rng.randint(0, 10))) for _ in range(300)]
    patterns = [random_regex(rng, rng.randint(1, 4)) for _ in range(400)]
    columns = evaluate(write(tmp_path, s=texts), [f's RLIKE "{p}"' for p, _ in patterns])
    for (pattern, matches), column in zip(patterns, columns, strict=True):
        assert column == [matches(s) for s in texts], pattern


@pytest.mark.parametrize("count", [3, 40, 300])
def test_like_lists_of_any_length(tmp_path, count):
    rng = random.Random(count)
    texts = ["".join(rng.choices("abcdé", k=rng.randrange(12))) for _ in range(2000)]
    shapes = ["{}", "{}*", "*{}", "*{}*", "*{}*{}*", "{}*{}", "{}?*"]
    words = ["".join(rng.choices("abcdé", k=rng.randint(3, 6))) for _ in range(2 * count)]
    patterns = [rng.choice(shapes).format(*words[2 * i :]) for i in range(count)]
    listed = ", ".join(f'"{pattern}"' for pattern in patterns)
    [column] = evaluate(write(tmp_path, s=texts), [f"s LIKE ({listed})"])
    regex = re.compile("|".join(patterns).replace("?", ".").replace("*", ".*"))
    assert column == [bool(regex.fullmatch(s)) for s in texts]


def test_replace_with_random_patterns(tmp_path):
    """Its shortcuts rest on a reading of the pattern, which must agree with the engine's."""
    rng = random.Random(8)
    atoms = [*"aab.é", "ab", "[ab]", "[^a]", r"\w", r"\W", r"\x61", r"\.", "(a|b)", "(?:ab)"]
    endings = ["", "", "", "", "+", "?", "*", "{2}", "{0,1}", "|", "(?=a)"]
    patterns = [
        "".join(rng.choice(atoms) + rng.choice(endings) for _ in range(rng.randint(1, 4)))
        for _ in range(300)
    ]
    # Python and Java go on differently after an empty match.
    patterns = [pattern for pattern in patterns if not re.match(f"(?:{pattern})(?<!.)", "a")]
    texts = ["".join(rng.choices("aab.é", k=rng.randrange(9))) for _ in range(200)]
    columns = evaluate(write(tmp_path, s=texts), [f'REPLACE(s, """{p}""", "_")' for p in patterns])
    for pattern, column in zip(patterns, columns, strict=True):
        assert column == [replaced(pattern, "_")(s) for s in texts], pattern


def test_rlike_intervals(tmp_path):
    rng = random.Random(3)
    bounds = [
        (rng.randrange(10 ** rng.randint(1, 3)), rng.randrange(1000, 1300)) for _ in range(40)
    ]
    path = write(tmp_path, s=[str(n) for n in range(1400)])
    columns = evaluate(path, [f's RLIKE "<{low}-{high}>"' for low, high in bounds])
    assert columns == [[low <= n <= high for n in range(1400)] for low, high in bounds]


def test_rlike_with_more_states_than_are_kept(tmp_path):
    rng = random.Random(4)
    texts = ["".join(rng.choices("ab", k=400)) for _ in range(500)]
    [column] = evaluate(write(tmp_path, s=texts), ['s RLIKE ".*a.{20}&~(.*b.{3})"'])
    assert column == [s[-21] == "a" and s[-4] != "b" for s in texts]


def test_words_and_phrases(tmp_path):
    rng = random.Random(9)
    texts = ["".join(rng.choices("aab  .-é", k=rng.randrange(40))) for _ in range(3000)]
    searches = ["a", "ab", "a.b", "é", "a a", "b a aa", "a.a b"]
    calls = [f'MATCH_PHRASE(s::text, "{search}")' for search in searches]
    columns = evaluate(write(tmp_path, s=texts), calls)
    spaced = [" {} ".format(" ".join(re.findall(r"\w+(?:\.\w+)*", s))) for s in texts]
    assert columns == [[f" {search} " in s for s in spaced] for search in searches]


def distinct(values):
    return list(dict.fromkeys(values))


def deviation(values):
    return statistics.median(abs(v - statistics.median(values)) for v in values)


@pytest.mark.parametrize("make", [float, str])
def test_multivalue_functions(tmp_path, make):
    rng = random.Random(5)
    sizes = [0, 1, 2, 3, 4, 13, 60]
    a, b = (
        [[make(rng.randrange(40)) for _ in range(rng.choice(sizes))] for _ in range(2000)]
        for _ in range(2)
    )
    functions = {
        'MV_SORT(a, "DESC")': lambda x, _: multivalue(sorted(x, reverse=True)),
        "MV_MIN(a)": lambda x, _: min(x, default=None),
        "MV_LAST(a)": lambda x, _: multivalue(x[-1:]),
        "MV_SLICE(a, 1, 2)": lambda x, _: multivalue(x[1:3]),
        "MV_APPEND(a, b)": lambda x, y: x + y if x and y else None,
        "MV_DEDUPE(a)": lambda x, _: multivalue(distinct(x)),
        "MV_UNION(a, b)": lambda x, y: multivalue(distinct(x + y)),
        "MV_INTERSECTION(a, b)": lambda x, y: multivalue(distinct(v for v in x if v in y)),
        "MV_CONTAINS(a, b)": lambda x, y: set(x) >= set(y),
        "MV_INTERSECTS(a, b)": lambda x, y: bool(set(x) & set(y)),
    }
    if make is float:
        functions["MV_MEDIAN(a)"] = lambda x, _: statistics.median(x) if x else None
        functions["MV_MEDIAN_ABSOLUTE_DEVIATION(a)"] = lambda x, _: deviation(x) if x else None
    columns = evaluate(write(tmp_path, a=a, b=b), list(functions))
    for (text, function), column in zip(functions.items(), columns, strict=True):
        assert column == [function(x, y) for x, y in zip(a, b, strict=True)], text


def random_json(rng, depth):
    kind = rng.randrange(5 if depth else 3)
    if kind == 3:
        return [random_json(rng, depth - 1) for _ in range(rng.randrange(3))]
    if kind == 4:
        return {random_text(rng): random_json(rng, depth - 1) for _ in range(rng.randrange(3))}
    return [random_text(rng) + rng.choice('"\\\n}'), rng.uniform(-9, 9), True][kind]


def test_json_extract_skips_any_value(tmp_path):
    rng = random.Random(6)
    values = [[random_json(rng, 3), {"k": random_json(rng, 2)}] for _ in range(1000)]
    texts = [json.dumps(value, indent=rng.choice([None, 1])) for value in values]
    [column] = evaluate(write(tmp_path, s=texts), ['JSON_EXTRACT(s, "[1].k")'])
    wanted = [value[1]["k"] for value in values]
    assert column == [v if isinstance(v, str) else json.dumps(v, separators=",:") for v in wanted]


def test_bytes_that_are_not_utf8_do_no_harm(tmp_path):
    rng = random.Random(7)
    pieces = [b"a", b"b", b" ", b"\x80", b"\xc3", b"\xf0\x9f", b"\xff", "é".encode()]
    blobs = [b"".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(2000)]
    path = write(tmp_path, s=pa.array(blobs).view(pa.string()))
    columns = evaluate(path, [*STRING_FUNCTIONS, 'MATCH(s::text, "a b")', 's RLIKE ".*a[^x]*b"'])
    assert columns[-1] == [bool(re.fullmatch(b".*a.*b", blob)) for blob in blobs]


@pytest.mark.parametrize("simd", ["on", "off"])
@pytest.mark.parametrize("where", ["true", "n % 3 != 1"])
def test_long_strings_that_differ_in_one_place(tmp_path, monkeypatch, simd, where):
    monkeypatch.setenv("ESQLAKE_SIMD", simd)
    texts = [
        "a" * before + letter + "a" * (size - before)
        for size in (0, 31, 62, 63, 64, 127, 128, 190, 191, 192, 300)
        for before in range(size + 1)
        for letter in "éaA"
    ]
    path = tmp_path / "long.parquet"
    table = pa.table({"n": range(len(texts)), "s": texts, "t": texts[1:] + texts[:1]})
    pq.write_table(table, path, use_dictionary=False)
    rows = [row for row in table.to_pylist() if where == "true" or row["n"] % 3 != 1]
    source = f'FROM "{path}" | WHERE {where}'
    result = query(f"{source} | EVAL size = LENGTH(s), less = s < t | KEEP size, less")
    assert result.rows == [[len(row["s"]), row["s"] < row["t"]] for row in rows]
    result = query(f'{source} | WHERE s > "aaaaaaaaaa" | STATS MIN(s), MAX(s) WHERE s < "ab"')
    kept = [row["s"] for row in rows if row["s"] > "a" * 10]
    assert result.rows == [[min(kept), max(text for text in kept if text < "ab")]]


def test_case_of_every_two_byte_character(tmp_path):
    """Alone among its like, and beside a character that sends the string the general way."""
    texts = [f"aБ{chr(code)}яZ" for code in range(0x80, 0x800)]
    path = write(tmp_path, s=texts, t=[f"{text} €" for text in texts])
    functions = ["TO_LOWER(s)", "TO_UPPER(s)", "TO_LOWER(t)", "TO_UPPER(t)"]
    lower, upper, general_lower, general_upper = evaluate(path, functions)
    assert lower == [text.lower() for text in texts] == [text[:-2] for text in general_lower]
    assert upper == [text.upper() for text in texts] == [text[:-2] for text in general_upper]
