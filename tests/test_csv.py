"""CSV and TSV: syntax, dialects, headers and the spelling of values."""

import gzip

import pytest
from harness import query, query_error
from text_files import Folder, column, names, types

CLEAN = "id,name,price\n1,Zoë,1.5\n2,Bob,20.25\n3,,3.0\n"
COLUMNS = [("id", "integer"), ("name", "keyword"), ("price", "double")]
ROWS = [[1, "Zoë", 1.5], [2, "Bob", 20.25], [3, None, 3.0]]


@pytest.fixture
def csv(tmp_path):
    return Folder(tmp_path, "data.csv")


SAME_TABLE = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "two returns": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no final newline": CLEAN[:-1],
    "blank lines": "\n" + CLEAN.replace("\n2", "\n\n  \n2") + "\n\n",
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "excel's hint": "sep=^\r\n" + CLEAN.replace(",", "^"),
    "spaces after commas": CLEAN.replace(",", ", ").replace("Bob", '"Bob"'),
    "spaces in the header": CLEAN.replace("id,name", "id ,name "),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters below the header": CLEAN.replace("\n", ",\n").replace("price,", "price"),
    "quotes": '"id","name","price"\r\n"1","Zoë","1.5"\r\n"2","Bob","20.25"\r\n"3",,"3.0"',
}


@pytest.mark.parametrize("variant", SAME_TABLE)
def test_ways_to_save_a_table(csv, variant):
    result = csv.read(SAME_TABLE[variant])
    assert (result.columns, result.rows, result.warnings) == (COLUMNS, ROWS, [])


@pytest.mark.parametrize(
    ("title", "line"),
    [("Sales\n\n", 3), ("Sales,,\n,,\n", 3), ("# a, b\n# c\n", 3), ("Sales in May\n", 2)],
)
def test_title_above_the_table(csv, title, line):
    result = csv.read(title + CLEAN)
    assert (result.columns, result.rows) == (COLUMNS, ROWS)
    assert f"begin at line {line}" in result.warnings[0]
    assert csv.read(title + CLEAN, skip_rows=line - 1).warnings == []


def test_delimiter_in_a_later_line_of_one_column(csv):
    result = csv.read("c0\nv0\na;b\n")
    assert (names(result), column(result)) == (["c0"], ["v0", "a;b"])


def test_delimiters_inside_quotes_do_not_mislead(csv):
    result = csv.read('a,b\n1,"note\n\np;q\nr;s\nt;u\nv;w\n"\n')
    assert (names(result), len(result.rows)) == (["a", "b"], 1)


def test_first_quote_after_the_sample(csv):
    text = "a,b\n" + "word,2\n" * 20479 + '"x,y",1\n'
    assert csv.read(text, "| STATS COUNT(*), MAX(a)").rows == [[20480, "x,y"]]


def test_quoting(csv):
    text = 'a,b\n"x\r\ny","say ""hi"""\n"",5" disk\nC:\\dir\\,// no comment\n'
    assert csv.read(text).rows == [
        ["x\r\ny", 'say "hi"'],
        ["", '5" disk'],
        ["C:\\dir\\", "// no comment"],
    ]


@pytest.mark.parametrize("split_size", [1, 1000])
def test_open_quote_costs_only_its_own_line(csv, split_size):
    text = 'a,b\n1,"x\n2,y\n3,"z"\n4,"w\n5,v\n'
    result = csv.read(text, error_mode="skip_row", target_split_size=split_size)
    assert result.rows == [[2, "y"], [3, "z"], [5, "v"]]
    assert "2 malformed rows were skipped, the first at line 2" in result.warnings[0]


def test_blank_line_in_one_column_is_null(csv):
    assert column(csv.read("a\n1\n\n2\n")) == [1, None, 2]


def test_rows_of_bare_delimiters(csv):
    result = csv.read(CLEAN + ",,\n")
    assert result.rows == [*ROWS, [None] * 3]
    assert "skip_empty_rows" in result.warnings[0]
    assert csv.read(CLEAN + ",,\n", skip_empty_rows=True).rows == ROWS


@pytest.mark.parametrize("footer", ["Total,,24.75\n", ",TOTAL:,$24.75", "Grand total,,24.75\n\n\n"])
@pytest.mark.parametrize("rows", [3, 4095, 4096, 60_000])
def test_a_row_of_totals_is_left_out(csv, footer, rows):
    text = "id,name,price\n" + "1,x,0.5\n" * rows + footer
    result = csv.read(text, "| STATS COUNT(*), SUM(id), SUM(price)")
    assert result.rows == [[rows, rows, rows / 2]]
    assert ["total_row" in warning for warning in result.warnings] == [True]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_totals_are_found_wherever_a_block_ends(csv, pack):
    text = pack(b"a long name,name,price\n1,x,2\n3,y,4\nTotal,,6\n\n\n")
    for size in 1, 7, 13, 21:
        result = csv.read(text, "| STATS SUM(price)", target_split_size=f"{size}b")
        assert result.rows == [[6]]


def test_a_last_row_that_may_be_totals(csv):
    text = "firm,n\nEni,1\nShell,2\nTotal,3\n"
    assert "line 4, the last row, [Total], may be data" in csv.refuse(text)
    for choice, total in ("keep", 6), ("skip", 3):
        result = csv.read(text, "| STATS SUM(n)", total_row=choice)
        assert (result.rows, result.warnings) == ([[total]], [])
    assert csv.read(text + ",\n", "| STATS SUM(n)", total_row="skip").rows == [[3]]


@pytest.mark.parametrize("note", ["", "closed"])
def test_a_blank_that_other_rows_share_does_not_make_totals(csv, note):
    text = f"firm,price,note\nEni,1.8,\nBP,1.9,{note}\nShell,1.7,\nTotal,1.6,\n"
    assert "may be data" in csv.refuse(text)


@pytest.mark.parametrize("rows", [4095, 4096])
def test_a_column_that_is_always_blank_makes_no_totals_of_a_row_alone_in_its_page(csv, rows):
    assert "may be data" in csv.refuse("firm,price,note\n" + "Eni,1.8,\n" * rows + "Total,1.6,\n")


def test_totals_below_an_empty_row_are_left_out(csv):
    result = csv.read("id,name,n\n1,x,2\n,,\n,,\nTotal,,2\n", "| STATS SUM(n)")
    assert result.rows == [[2]]


@pytest.mark.parametrize("last", ["Total,3,x", "Total,3,", "Total,3,4"])
def test_a_label_that_recurs_is_data(csv, last):
    result = csv.read(f"firm,n,note\nTotal,1,a\nEni,2,b\n{last}\n", "| STATS SUM(n)")
    assert result.rows == [[6]]


@pytest.mark.parametrize(
    "rows",
    ["Total,,3", "Eni,Rome,1\nTotal,Paris,3", "Eni,,1\nTotal,2024-01-31,3", "Total,,3\nEni,,1"],
)
def test_rows_that_only_begin_with_total(csv, rows):
    result = csv.read(f"firm,a,n\n{rows}\n")
    assert (len(result.rows), result.warnings) == (rows.count("\n") + 1, [])


@pytest.mark.parametrize(
    ("values", "remedy"),
    [
        (["-$9.50", "$10.00"], "TO_DOUBLE"),
        (["9%", "10%"], "TO_DOUBLE"),
        (["02/01/2025", "03/01/2024"], "datetime_format"),
        (["9.000", "10.000"], "decimal_separator"),
    ],
)
def test_amounts_and_dates_left_as_text_are_not_ordered_as_text(csv, values, remedy):
    text = "v;k\n" + "".join(f"{value};x\n" for value in values)
    for rest in "SORT v", 'WHERE v > "1"', "STATS MAX(v) WHERE k IS NOT NULL", "EVAL LEAST(k, v)":
        assert remedy in csv.refuse(text, f"| {rest}")
    for before in "STATS COUNT(*) BY v", "MV_EXPAND v", "EVAL w = v | DROP v | RENAME w AS v":
        assert remedy in csv.refuse(text, f"| {before} | SORT v")
    for rest in (
        "SORT v::keyword",
        "EVAL v = v::keyword | SORT v",
        "STATS BY v = v::keyword | SORT v",
    ):
        assert column(csv.read(text, f"| {rest} | KEEP v")) == sorted(values)
    assert csv.read(text, f'| WHERE v == "{values[0]}" | STATS COUNT(*) BY v').rows == [
        [1, values[0]]
    ]


def test_sql_orders_groups_of_amounts_only_with_a_cast(tmp_path):
    (tmp_path / "t.csv").write_text("v,k\n9%,1\n10%,2\n")
    text = "SELECT v, count(*) FROM 't.csv' GROUP BY v ORDER BY v"
    assert "column [v] is read as text" in query_error(text, cwd=tmp_path)
    assert query(text + "::keyword", cwd=tmp_path).rows == [["10%", 1], ["9%", 1]]


def test_text_that_begins_with_an_amount_is_text(csv):
    result = csv.read("v,k\n10%,1\nfree,2\nnone,3\n", "| STATS MAX(v)")
    assert (result.rows, result.warnings) == ([["none"]], [])


def test_tsv_quotes_count_only_when_they_enclose_a_field(csv):
    text = 'a\tb\n"Big" Al\t"x\ty"\n"open\t2\n'
    assert csv.read(text, name="t.tsv").rows == [['"Big" Al', "x\ty"], ['"open', "2"]]
    assert csv.read('a\tb\n"x"\t1\n', name="t.tsv", mode="plain").rows == [['"x"', 1]]
    assert csv.read('a\tb\n"x\ny"\t1\n', name="t.tsv").rows == [["x\ny", 1]]
    assert '"mode"' in csv.refuse('a\tb\n"x\t1\n5"\t2\n', name="t.tsv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,a,,b\n1,2,3,4\n", ["a", "a_1", "col2", "b"]),
        ("1,x\n2,y\n", ["col0", "col1"]),
        ("land,2019,2020\nx,1,2\n", ["land", "2019", "2020"]),
        ("land,1990,2000,2010\nx,1,2,3\n", ["land", "1990", "2000", "2010"]),
        ("ana,1999,2000\nbo,1980,1985\n", ["col0", "col1", "col2"]),
        ("# made by x, v1\n# more\na,b\n1,2\n", ["a", "b"]),
        ("# of items,name\n1,x\n2,y\n", ["# of items", "name"]),
        ("dc:title,time (h:m)\nx,y\n", ["dc:title", "time (h:m)"]),
        ('"a:long","b ""c"""\n1,2\n', ["a:long", 'b "c"']),
        ("a,b", ["a", "b"]),
    ],
)
def test_column_names(csv, text, expected):
    assert names(csv.read(text)) == expected


def test_typed_header(csv):
    result = csv.read("a:l,b:keyword,c:ip,d:dn,e\n007,1,::1,2024-01-02,2\n")
    assert types(result) == ["long", "keyword", "ip", "date_nanos", "integer"]
    assert result.rows[0][:3] == [7, "1", "::1"]


MIDNIGHT = "2024-01-31T00:00:00.000Z"


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["-2147483648", " 5 ", "+3"], "integer", [-(2**31), 5, 3]),
        (["1", "2147483648"], "long", [1, 2**31]),
        (["1", "18446744073709551615"], "unsigned_long", [1, 2**64 - 1]),
        (["-1", "18446744073709551615"], "keyword", None),
        (["1", "1e3", "NaN", "-inf", ".5"], "double", [1.0, 1000.0, "NaN", "-Infinity", 0.5]),
        (["0.5", "9007199254740993"], "keyword", None),
        (["1", "007"], "keyword", None),
        (["+4930123456"], "keyword", None),
        (["1", "n/a"], "keyword", None),
        (["TRUE", "false"], "boolean", [True, False]),
        (["1,234.5", "7"], "double", [1234.5, 7.0]),
        (["1.234,5", "1\u00a0234,5", "-0,5"], "double", [1234.5, 1234.5, -0.5]),
        (["(1,234.50)", "0.25-", "\u22123"], "double", [-1234.5, -0.25, -3.0]),
        (["1,234,567", "12"], "integer", [1234567, 12]),
        (["2024-01-31", "2024-01-31 05:30:00+05:30"], "date", [MIDNIGHT] * 2),
        (["2024-01-31T00:00:00.000001"], "date", ["2024-01-31T00:00:00.000001Z"]),
        (["2024-01-31T00:00:00.000000001Z"], "date_nanos", ["2024-01-31T00:00:00.000000001Z"]),
        (["2024/01/31", "31.01.2024", "31 Jan 2024", "January 31, 2024"], "date", [MIDNIGHT] * 4),
        (["01/02/2024", "31/01/2024"], "date", ["2024-02-01T00:00:00.000Z", MIDNIGHT]),
        (["1/2/2024 3:04 PM", "1/31/2024"], "date", ["2024-01-02T15:04:00.000Z", MIDNIGHT]),
        (["2024-02-30"], "keyword", None),
        (["2024-01"], "keyword", None),
    ],
)
def test_inferred_types(csv, cells, kind, values):
    result = csv.read("k;v\n" + "".join(f"x;{cell}\n" for cell in cells), "| KEEP v")
    assert (types(result), column(result), result.warnings) == ([kind], values or cells, [])


def test_ambiguous_values_stay_text_until_an_option_decides(csv):
    text = "d;n\n01/02/2024;1,234\n"
    result = csv.read(text)
    assert result.rows == [["01/02/2024", "1,234"]]
    assert "datetime_format" in result.warnings[0] and "decimal_separator" in result.warnings[1]
    decided = csv.read(text, datetime_format="d/M/yyyy", decimal_separator=",")
    assert decided.rows == [["2024-02-01T00:00:00.000Z", 1.234]]
    assert csv.read(text, "| KEEP n", decimal_separator=".").rows == [[1234]]


def test_points_among_semicolons_may_part_thousands(csv):
    text = "a;b\n1.234;x\n"
    result = csv.read(text)
    assert result.rows == [["1.234", "x"]] and "decimal_separator" in result.warnings[0]
    assert "decimal_separator" in csv.refuse(text, "| STATS SUM(a)")
    assert csv.read(text, decimal_separator=".").rows == [[1.234, "x"]]
    assert csv.read(text, decimal_separator=",").rows == [[1234, "x"]]
    late = csv.read(text + "1.234;x\n" * 19_999 + "0.5;x\n", "| STATS MIN(a), MAX(a)")
    assert (late.rows, late.warnings) == ([[0.5, 1.234]], [])
    assert csv.read("a,b\n1.234,x\n").warnings == []


def test_text_among_numbers_is_pointed_out(csv):
    text = "k,n\na,1\nb,n/a\nc,30\nd,4\n"
    result = csv.read(text, "| KEEP n")
    assert column(result) == ["1", "n/a", "30", "4"]
    assert "column [n] is read as text because it holds [n/a]" in result.warnings[0]
    assert column(csv.read(text, "| KEEP n", null_value="n/a")) == [1, None, 30, 4]


def test_text_among_few_numbers_is_pointed_out(csv):
    assert "holds [?]" in csv.read("k,n\na,1\nb,?\nc,2\n").warnings[0]


@pytest.mark.parametrize("word", ["NA", "NaT", "NULL", "null", "\\N"])
@pytest.mark.parametrize("rows", [1, 30_000])
def test_the_usual_words_for_null(csv, word, rows):
    nulls, values = f"{word},{word},{word}\n", "1.5,2024-01-31,x\n"
    then = "| STATS COUNT(n), SUM(n), COUNT(d), MIN(s)"
    for text, count in [(values * rows + nulls, rows), (nulls * rows + values, 1)]:
        result = csv.read("n,d,s\n" + text, then)
        assert (result.rows, result.warnings) == ([[count, 1.5 * count, count, word]], [])
    assert column(csv.read("n,d,s\n" + nulls + values, "| KEEP n", null_value="-")) == [word, "1.5"]


@pytest.mark.parametrize("amount", ["$1,234.50", "12,5 €", "7%"])
def test_amounts_with_a_unit_are_pointed_out(csv, amount):
    result = csv.read(f"a;b\n{amount};$HOME\n")
    assert result.rows == [[amount, "$HOME"]]
    assert len(result.warnings) == 1 and "column [a] is read as text" in result.warnings[0]


def test_dates_as_day_numbers(csv):
    text = "id,Order Date\n45322,45322.5\n"
    (warning,) = csv.read(text).warnings
    convert = warning[warning.index("TO_DATETIME") : warning.index(" converts")]
    result = csv.read(text, f"| RENAME `Order Date` AS x | EVAL x = {convert} | KEEP x")
    assert result.rows == [["2024-01-31T12:00:00.000Z"]]


@pytest.mark.parametrize("number", [45322, 20240131, 1706659200])
def test_a_count_that_is_not_milliseconds_is_no_date(csv, number):
    assert "datetime_format" in csv.refuse(f"id,d:date\n1,{number}\n")
    result = csv.read(f"d:date\n{number}\n", datetime_format="epoch_millis")
    assert column(result)[0].startswith("1970-01")


def test_other_columns_show_the_decimal_mark(csv):
    assert csv.read("a;b;c\n1.234;1,234;0,5\n").rows == [[1234, 1.234, 0.5]]
    assert csv.read("a;b;c\n1.234;1,234;0.5\n").rows == [[1.234, 1234, 0.5]]


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [
        ("a b\n1 2\n", {"delimiter": " "}, [[1, 2]]),
        ("a,b\n'x,y',\"\n", {"quote": "'"}, [["x,y", '"']]),
        ('a,b\n"x,y"\n', {"quote": "none"}, [['"x', 'y"']]),
        ('a,b\n"x\\"y",p\\,q\n', {"escape": "\\"}, [['x"y', "p,q"]]),
        ("a,b\nx\\ty\\\nz,\\N\n", {"mode": "escaped"}, [["x\ty\nz", None]]),
        ('//"\na,b\n// c,"\n1,x//y\n', {"comment": "//"}, [[1, "x//y"]]),
        ("x,y\n", {"header_row": False}, [["x", "y"]]),
        ("1,2\n3,4\n", {"header_row": True}, [[3, 4]]),
        ('a,b\nNA,"NA"\n1,NA\n', {"null_value": "NA"}, [[None, "NA"], [1, None]]),
        ('a,b\n x ," y " \n', {"trim_spaces": True}, [["x", " y "]]),
        ("a,b\r\nx\r\ny,2\r\n", {"pad_short_rows": True}, [["x", None], ["y", 2]]),
        ("a,b\né,1\n".encode("cp1252"), {"encoding": "windows-1252"}, [["é", 1]]),
        ('a,b\n"x\ny",1\n', {"multiline_fields": True}, [["x\ny", 1]]),
        ("a,b\n20240131,1\n", {"datetime_format": "yyyyMMdd"}, [[MIDNIGHT, 1]]),
        (
            'a,b\n[1, 2],"[x,y]"\n[],["p,q"]\n3,z\n',
            {"multi_value_syntax": "brackets"},
            [[[1, 2], ["x", "y"]], [None, "p,q"], [3, "z"]],
        ),
    ],
)
def test_options(csv, text, options, rows):
    assert csv.read(text, **options).rows == rows


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('a,b\n"x\ny",1\n2\n', {}, "line 4, column [b]: the row ends after 1 of 2 fields"),
        ("a,b\n1,2\n1,2,3\n", {}, "line 3, field 3: the table has only 2 columns"),
        ('a,b\n1,"x\n2,y\n', {}, "line 2, column [b]: the quote is not closed"),
        ('a,b\n1,"x"y\n', {}, "line 2, column [b]: text follows the closing quote"),
        ("a,b\n1,é\n".encode("cp1252"), {}, "line 2, byte 0xE9 is not UTF-8"),
        ("a,b\n1,2\n".encode("utf-16-le"), {}, '"encoding"'),
        ("a:i\n1\n1.5\n", {}, "line 3, column [a]: [1.5] is not of type integer"),
        ("a,b\n1,23456\n", {"max_field_size": 4}, "line 2, a field is longer"),
        (CLEAN, {"delimiter": "::"}, "one ASCII character"),
        (CLEAN, {"encoding": "klingon"}, "unknown encoding [klingon]"),
        (CLEAN, {"delimeter": ";"}, "delimiter"),
    ],
)
def test_refusals(csv, text, options, message):
    assert message in csv.refuse(text, **options)


def test_declared_types(csv):
    text = "zip,when,n\n01234,1706659200000,1.0\n"
    catalog = csv.catalog(text, {"zip": "integer", "when": "date", "n": "long"})
    assert query("FROM data", *catalog).rows == [[1234, MIDNIGHT, 1]]
    catalog = csv.catalog("at,n\n1706659200,5\n", {"at": "date"}, datetime_format="epoch_second")
    assert query("FROM data", *catalog).rows == [[MIDNIGHT, 5]]
    catalog = csv.catalog("ok\nmaybe\n", {"ok": "boolean"})
    assert "[maybe] is not of type boolean" in query_error("FROM data", *catalog)


def test_header_longer_than_the_first_read(csv):
    width = 6000
    text = ",".join(f"column{i}" for i in range(width)) + "\n"
    text += (",".join(map(str, range(width))) + "\n") * 3
    assert csv.read(text, "| STATS SUM(column5999)").rows == [[3 * 5999]]
