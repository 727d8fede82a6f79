"""What type a column of a text file gets."""

from datetime import date, datetime
from math import inf

import polars as pl
import pytest

from varsmith.errors import VarsmithError


def file_of(values):
    return "n;x\n" + "".join(f"{n};{value}\n" for n, value in enumerate(values))


@pytest.mark.parametrize(
    ("written", "dtype", "expected"),
    [
        (["1", "NA", "N/A", "#N/A", "NULL", "ND", ".", "", "NaN"], pl.Int64, [1] + [None] * 8),
        (["NA", "EU", "", " US "], pl.String, ["NA", "EU", None, "US"]),
        (["NA", ""], pl.Null, [None, None]),
        (["7.1%", "12 %", "0"], pl.Float64, [0.071, 0.12, 0]),
        (["$1,200.50", "($30)", "-$4", "5-", "\u22126"], pl.Float64, [1200.5, -30, -4, -5, -6]),
        (["1.234,5 €", "12 €"], pl.Float64, [1234.5, 12]),
        (["1'234.5", "12,34,567"], pl.Float64, [1234.5, 1234567]),
        (["1.201", "0.125"], pl.Float64, [1.201, 0.125]),
        (["1.201", "1.201.000"], pl.Int64, [1201, 1201000]),
        (["1e3", "-inf", "2"], pl.Float64, [1000, -inf, 2]),
        (["9007199254740993", ""], pl.Int64, [2**53 + 1, None]),
        (["12345678901234567890123", "1"], pl.String, ["12345678901234567890123", "1"]),
        (["007", "120"], pl.String, ["007", "120"]),
        (["007.5", "012.0"], pl.Float64, [7.5, 12]),
        (["TRUE", "false", "NA"], pl.Boolean, [True, False, None]),
        (["0", "1", "3+"] * 3, pl.String, ["0", "1", "3+"] * 3),
        (["A1", "B2", "33"], pl.String, ["A1", "B2", "33"]),
        (["2024-01-31", "NA"], pl.Date, [date(2024, 1, 31), None]),
        (["03/04/2020", "13/04/2020"], pl.Date, [date(2020, 4, 3), date(2020, 4, 13)]),
        (["1987Q2"], pl.Date, [date(1987, 4, 1)]),
        (["03/04/2020", "05/06/2020"], pl.String, ["03/04/2020", "05/06/2020"]),
        (["2024-01-31T10:30", "2024-02-01"], pl.Datetime, [datetime(2024, 1, 31, 10, 30), datetime(2024, 2, 1)]),
        (["2024-01-31T10:30:00+02:00"], pl.String, ["2024-01-31T10:30:00+02:00"]),
    ],
)
def test_values(read, written, dtype, expected):
    column = read(file_of(written))["x"]
    assert (column.dtype, column.to_list()) == (dtype, expected)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["1", "2", "oops", "4"], 'line 4 of .* has "oops".*--missing oops.*--text x'),
        (["none"] * 50 + [f"{n}.5" for n in range(20)], '"none", and there is text in 49 more rows'),
        (["1.5", "2,5", "3.5"], 'two decimal marks: line 3 .* "2,5"'),
        (["5%", "7"], "mixes units"),
        (["$5", "€7"], "mixes units"),
    ],
)
def test_doubt_is_an_error_unless_the_column_is_not_used(read, written, message):
    with pytest.raises(VarsmithError, match=message):
        read(file_of(written))
    assert read(None, roles={"ignore": ["x"]})["x"].to_list() == written
    assert read(None, text="x")["x"].to_list() == written
    assert read(None, roles={"columns": ["n", "absent"]}).columns == ["n"]


def test_numbers_become_text_only_with_a_word(read, said):
    read("a,b\n" + "01,1\n02,2\n03,3+\n" * 3)
    assert 'leading zeros, so text in "a"; numbers and words, so text in "b"' in said()


def test_roles(read):
    content = "key,code,x,none\n1.50,007,NA,\n2,8,3,\n"
    table = read(content, roles={"text": ["key", "x", "absent"], "numeric": ["code", "none", "absent"]})
    assert table.rows() == [("1.50", 7, "NA", None), ("2", 8, "3", None)]
    assert table["none"].dtype == pl.Float64
    with pytest.raises(VarsmithError, match=r'"x" should hold numbers, but line 2 .* "low"'):
        read(file_of(["low", "high"]), roles={"numeric": ["x"]})


def test_options(read):
    assert read(file_of(["1.5", "-999.0", "unknown"]), missing=[-999, "unknown"])["x"].to_list() == [1.5, None, None]
    assert read(file_of(["1.201"]), decimal=".")["x"].to_list() == [1.201]
    assert read(file_of(["1.201"]), decimal=",")["x"].to_list() == [1201]
    assert read(file_of(["03/04/2020"]), date_format="%m/%d/%Y")["x"].to_list() == [date(2020, 3, 4)]


def test_the_decimal_mark_does_not_depend_on_the_columns_asked_for(read):
    assert read("a;b\n1.201;2,5\n", roles={"columns": ["a"]}).rows() == [(1201,)]


@pytest.mark.parametrize(
    ("usual", "late", "first", "last"),
    [
        ("{}", "1.6", 1.0, 1.6),
        ("{}", "#N/A", 1, None),
        ("{}", "007", "1", "007"),
        ("{}", "2,5", 1.0, 2.5),
        ("{}.5", "nan", 1.5, None),
        ("{}.5", "1,234.5", 1.5, 1234.5),
        ("1.{:03}", "2,5", 1001.0, 2.5),
        ("", "3", None, 3),
        ("2024-01-01", "soon", "2024-01-01", "soon"),
        ("01/02/2024", "01/13/2024", date(2024, 1, 2), date(2024, 1, 13)),
    ],
)
def test_a_late_value_counts(read, small_blocks, usual, late, first, last):
    column = read(file_of([*(usual.format(n) for n in range(1, 400)), late]))["x"]
    assert (len(column), column[0], column[-1]) == (400, first, last)
    assert type(column[0]) is type(first)


def test_a_late_minus_shows_that_padded_numbers_are_no_ids(read, small_blocks):
    assert read(file_of([*range(500), -1, *range(500), "007"]))["x"][-1] == 7


def test_a_late_word_is_found(read, small_blocks):
    with pytest.raises(VarsmithError, match=r'line 502 .* "oops"'):
        read(file_of([*range(500), "oops", *range(500)]))


@pytest.mark.parametrize("word", ["NA", '"NA"', "NULL", ".", "?"])
def test_a_missing_word_is_missing_only_among_numbers(read, small_blocks, word):
    rows = [(word if n % 3 else n, word if n % 5 == 0 else n + 0.25, word if n % 2 else "ZA") for n in range(1, 600)]
    table = read("id,whole,amount,country\n" + "".join(f"{n},{a},{b},{c}\n" for n, (a, b, c) in enumerate(rows)))
    assert table.drop("id").rows() == [
        (None if a == word else a, None if b == word else b, c.strip('"')) for a, b, c in rows
    ]
    assert table.dtypes == [pl.Int64, pl.Int64, pl.Float64, pl.String]


def test_a_late_row_of_missing_words_is_still_a_row(read, small_blocks):
    rows = ["NA,1.5,2", "1,NA,2", "1,1.5,NA"] * 200
    table = read("\n".join(["a,b,c", *rows, "NA,NA,NA", *rows]))
    assert (table.height, table.row(600)) == (1201, (None, None, None))


def test_missing_words_that_end_a_lone_column_are_still_rows(read, small_blocks):
    assert read("x\n" + "1.25\nNA\n" * 400 + "NA\nNA\n").height == 802


def test_a_second_missing_word_or_a_stray_may_come_late(read, small_blocks):
    usual = [1, "NA", 2] * 300
    assert read(file_of([*usual, "n/a", *usual]))["x"].null_count() == 601
    with pytest.raises(VarsmithError, match=r'line 902 .* "Nb"'):
        read(file_of([*usual, "Nb", *usual]))


def test_zeros_are_seen_in_every_part_of_a_block(read, small_blocks, monkeypatch):
    monkeypatch.setattr("varsmith.io.delimited._PART_BYTES", 1)
    table = read("x,y\n" + "15,1\n" * 500 + "007,1\n" + "15,1\n" * 500)
    assert table["x"][500] == "007"
