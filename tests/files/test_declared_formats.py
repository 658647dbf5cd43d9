"""ARFF and C4.5, whose headers give each column's type."""

import gzip
from datetime import UTC, date, datetime

import pytest

from learner import files

ARFF = r"""% a comment
@RELATION 'a test'
@attribute 'the size' integer [1,10]
@Attribute kind{ 'a, b', "it's", '?', NA, 01 }  % another
@attribute note string
@attribute class {no,
   yes}
@DATA
"""


def test_arff_quotes_blanks_and_comments(saved, values):
    rows = ["1,'a, b','5% \\'x\\'',no", '?, "it\'s" ,?,yes % why', "2.5,'?',007,no", "3\tNA\tz\tno"]
    assert values(saved(ARFF + "\r\n".join(rows), "t.ARFF")) == {
        "the size": [1, None, 2.5, 3],
        "kind": ["a, b", "it's", "?", "NA"],
        "note": ["5% 'x'", None, "007", "z"],
        "y": ["no", "yes", "no", "no"],
    }


def test_sparse_arff_fills_in_zero_and_the_first_value(saved, values):
    found = values(saved(ARFF + "{0 4, 2 'x y', 3 yes}\n{1 01}\n{0 ?}\n{}", "t.arff"))
    assert found["the size"] == [4, 0, None, 0]
    assert found["kind"] == ["a, b", "01", "a, b", "a, b"]
    assert found["y"] == ["yes", "no", "no", "no"]


def test_arff_dates_follow_their_format(saved, values):
    text = '@attribute d date "dd/MM/yyyy"\n@attribute c {k}\n@data\n01/02/2024,k\n'
    assert values(saved(text, "t.arff"))["d"] == [date(2024, 2, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "1,NA,x", "line 9 has 3 values"),
        (ARFF + "1,zz,x,no", "line 9: 'zz' is not a declared value of 'kind'"),
        (ARFF + "one,NA,x,no", "line 9: .*'one'"),
        (ARFF + "1,NA,x,no,{3}", "line 9: row weights"),
        (ARFF + "{7 1}", "line 9: a sparse row"),
        (ARFF + "1,NA,'x, y,no,no", "line 9: a quote"),
        ("@attribute a relational\n", "line 1: .*not supported"),
        ("a,b\n1,2", "line 1: expected @attribute"),
        ("", "needs @attribute"),
    ],
)
def test_faulty_arff(text, message, saved):
    with pytest.raises(ValueError, match=message):
        files.read(saved(text, "t.arff"))


NAMES = r"""| a comment
Don't Play, +,
  v1.2.   | classes

size #1 : continuous.
colour: light  blue, a\,b, 01
id: ignore.  shape: discrete 5.
"""


def test_c45_quirks(saved, values, tmp_path):
    saved(NAMES, "s.names")
    rows = "|1x3\n007, light blue, 1, x, Don't Play\n\n?,a\\,b,2,?,+.|395\n1.5,01,\n3,y,v1.2.\n"
    assert values(saved(rows, "s.data")) == {
        "size #1": [7, None, 1.5],
        "colour": ["light blue", "a,b", "01"],
        "shape": ["x", None, "y"],
        "y": ["Don't Play", "+", "v1.2"],
    }
    assert files.read_stem(tmp_path / "s")[1] is None
    saved(gzip.compress(b"1,01,1,x,+"), "s.test.gz")
    assert files.read_stem(tmp_path / "s")[1][1].tolist() == ["+"]


def test_c50_additions(saved, values):
    names = "risk.\nrisk: [ordered] low, high.\nday: date.\nat: time.\nwho: label.\nn: continuous."
    saved(names + "\nattributes excluded: n.", "s.names")
    assert values(saved("low,2020/01/02,01:00:05,Al,1\nhigh,N/A,?,Bo,2", "s.data")) == {
        "day": [date(2020, 1, 2), None],
        "at": [3605, None],
        "y": ["low", "high"],
    }


@pytest.mark.parametrize(
    ("names", "rows", "message"),
    [
        (NAMES, "1,01,1,x,+\n1,red,1,x,+", "line 2: 'red' is not a declared value"),
        (NAMES, "1,01,+", "line 1 has 3 values, but 5"),
        ("a, b.\nx := y + 1.", "", r"s\.names: 'x' is computed"),
        ("x: continuous.\ny: continuous.", "", "list of classes"),
        ("a, b.\nx continuous.", "", "expected name: type"),
    ],
)
def test_faulty_c45(names, rows, message, saved):
    saved(names, "s.names")
    with pytest.raises(ValueError, match=message):
        files.read(saved(rows, "s.data"))


def test_many_distinct_c45_numbers_keep_blanks_spelling_and_lines(saved, values):
    saved("p, q.\nsize: continuous.", "t.names")
    path = saved("| title\n1.50, p.\n?, q.\n 3, p\n\n", "t.data")
    assert values(path, decimal=",") == {"size": [1.5, None, 3], "y": ["p", "q", "p"]}
    assert values(path, categorical="size")["size"] == ["1.50", None, "3"]
    with pytest.raises(ValueError, match="line 4: column 'size' has 'x'"):
        files.read(saved("\n1, p\n2, q\nx, p\n", "t.data"))


def test_rows_and_lists_may_end_with_a_comma(saved, values):
    expected = {"a": [1, 2], "y": ["p", "q"]}
    assert (
        values(saved("@attribute a real\n@attribute c {p,q,}\n@data\n1,p,\n2,q,,", "t.arff"))
        == expected
    )
    saved("p, q.\na: continuous.", "t.names")
    assert values(saved("1,p,\n2,\nq,\n", "t.data")) == expected


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("EEEE, d MMMM y H:m:s", "Thursday, 1 February 2024 13:5:0"),
        ("yyyy.DDD 'at' hh:mm a", "2024.032 at 01:05 PM"),
        ("yyyyMMddHHmmss.S", "20240201130500.0"),
    ],
)
def test_the_date_letters_of_java(form, text, saved, values):
    path = saved(f'@attribute d date "{form}"\n@attribute c {{k}}\n@data\n"{text}",k', "t.arff")
    assert values(path)["d"] == [datetime(2024, 2, 1, 13, 5)]


def test_c50_orders_and_case_weights(saved):
    saved("p, q.\ngrade: [ordered] low, mid, high.\ncase weight: continuous.", "t.names")
    X, _ = files.read(saved("high,2,p\nlow,0.5,q", "t.data"))
    assert (list(X), X.weights.tolist()) == (["grade"], [2, 0.5])
    assert X.orders == {"grade": ("low", "mid", "high")}


def arff_date(java_format, text, saved, values):
    header = f'@relation r\n@attribute d date "{java_format}"\n@attribute y {{a}}\n@data\n'
    return values(saved(f'{header}"{text}",a\n', "t.arff"))["d"][0]


@pytest.mark.parametrize("years_ahead", [-75, -10, 15])
def test_a_two_digit_year_in_arff_is_javas(years_ahead, saved, values):
    year = date.today().year + years_ahead
    for text in f"01/02/{year % 100:02}", f"01/02/{year}":
        assert arff_date("dd/MM/yy", text, saved, values) == date(year, 2, 1)


@pytest.mark.parametrize(("zone", "hour"), [("PST", 20), ("UTC", 12), ("GMT+01:00", 11)])
def test_a_named_zone_in_arff(zone, hour, saved, values):
    found = arff_date("yyyy-MM-dd HH:mm z", f"2001-04-03 12:00 {zone}", saved, values)
    assert found == datetime(2001, 4, 3, hour, tzinfo=UTC)
