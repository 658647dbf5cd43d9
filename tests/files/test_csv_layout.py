import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learner import files
from learner.files import source
from learner.table.text_format import TextFormat

HEAD = "name,zip,size,sold\n"
BODY = '"Lee, Zoë",02139,61.5,yes\nAl B,10001,,no\nCy,02139,-3,no\n'
CLEAN = HEAD + BODY
EXPECTED = {
    "name": ["Lee, Zoë", "Al B", "Cy"],
    "zip": ["02139", "10001", "02139"],
    "size": [61.5, None, -3],
    "y": ["yes", "no", "no"],
}


def separated(separator):
    return CLEAN.replace(",", separator).replace(f"Lee{separator}", "Lee,")


SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons": separated(";"),
    "decimal comma": separated(";").replace("61.5", "61,5"),
    "bars": separated("|"),
    "sep line": "sep=;\n" + separated(";"),
    "spaces": separated(", ").replace("Cy", " Cy "),
    "nfd and nbsp": CLEAN.replace("ë", "e\u0308").replace("Al B", "Al\xa0B"),
    "title": "Sales,,,\n,,,\n" + CLEAN,
    "comments": "# Exported: today\n# By: me, myself\n" + CLEAN,
    "group row": "Who,,What,\n" + CLEAN,
    "units": HEAD + ",,(m2),\n" + BODY,
    "unit signs": HEAD + "-,,$,\n" + BODY,
    "totals": CLEAN + "Total,,58.5,\n",
    "empty rows": CLEAN.replace("\nAl", "\n\n,,,\nAl") + ",,,\n\n",
    "line of spaces": CLEAN.replace("\nAl", "\n  \nAl"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("\nAl", f"\n{HEAD}Al"),
    "index": "".join(f"{at or ''},{line}\n" for at, line in enumerate(CLEAN.splitlines())),
    "fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("variant", SAME)
def test_a_file_as_people_save_it_reads_as_the_clean_one(variant, saved, values):
    assert values(saved(SAME[variant])) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (CLEAN.encode("cp1252"), "line 2 is not utf-8.*--encoding"),
        (CLEAN.encode("utf-16"), "line 1 is not utf-8.*utf-16"),
        ("a,b\n1,x\n".encode("utf-16-le"), "line 1 is not utf-8.*utf-16"),
        (CLEAN + "Di,1,2\n", "line 5 has 3 cells"),
        (CLEAN + "Di,1,2,5,no\n", "line 5 has 5 cells"),
        (CLEAN + 'Di,1,2,"no\nEd,1,2,no\n', "line 5 has a quote"),
        ('"a,b\n1,2\n3,4\n', "line 1 has a quote"),
        ("a,a,b\n1,2,3\n", "2 columns are named 'a'"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "line 1 looks like data.*--header"),
        ("x,o,win\nx,x,win\no,o,loss\n", "line 1 looks like data"),
        (gzip.compress(CLEAN.encode())[:-9], "gzip file is damaged"),
        (b"PK\x03\x04...", "not text"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(content, message, saved):
    with pytest.raises(ValueError, match=f"table.csv: .*{message}"):
        files.read(saved(content))


def test_options_settle_what_the_file_does_not(saved, values):
    for encoding in "cp1252", "utf-16":
        assert values(saved(CLEAN.encode(encoding)), encoding=encoding) == EXPECTED
    assert values(saved("1,a\n2,b\n"), header=0) == {"x0": [1, 2], "y": ["a", "b"]}
    assert values(saved("1,2\n3,4\n"), header=1) == {"1": [3], "y": [4]}
    assert values(saved("a:b\n3:4\n"), separator=":") == {"a": [3], "y": [4]}


@pytest.mark.parametrize("names", ["0,1,2,label", "0,1,2,3", "2019,2020,2021,label"])
def test_numbers_can_be_column_names(names, saved):
    X, _ = files.read(saved(f"{names}\n7,8,9,1\n5,6,7,0\n"))
    assert list(X) == names.split(",")[:3]


def test_a_category_called_total_is_kept(saved, values):
    assert values(saved("loss,y\npartial,1\ntotal,0\n"))["loss"] == ["partial", "total"]


def test_one_column_with_decimal_commas(saved, values):
    assert values(saved("size\n1,5\n2,25\n3\n")) == {"y": [1.5, 2.25, 3]}


def test_a_line_break_within_quotes(saved, values):
    assert values(saved('a,b\n"x\ny",1\n"z ""q""",2\n')) == {"a": ["x\ny", 'z "q"'], "y": [1, 2]}


def test_limits_refuse_large_and_packed_files(saved, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 1000)
    for content in CLEAN * 100, gzip.compress(CLEAN.encode() * 100):
        with pytest.raises(ValueError, match="more than the limit"):
            files.read(saved(content))
    monkeypatch.setattr(source, "MAX_COLUMNS", 3)
    with pytest.raises(ValueError, match="past the limits"):
        files.read(saved(CLEAN))


SPELLINGS = "1|2|-0|+3|007|0.50|1e3| 4||NA|nan|inf|-|x|0x1F|1_0|true|1.|.5|1e400|0.1|1d3|-0.0|None"
CELLS = st.sampled_from([*SPELLINGS.split("|"), str(2**53 + 1)])


@settings(max_examples=100)
@given(st.lists(CELLS, min_size=1, max_size=4))
def test_numbers_are_those_that_their_spelling_gives(tmp_path_factory, cells):
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    path.write_text("a,b\n" + "".join(f"{cell},k\n" for cell in cells))
    try:
        expected = [TextFormat(decimal=".").read(cell, "float") for cell in cells]
    except ValueError:
        with pytest.raises(ValueError, match="should hold numbers"):
            files.read(path, numeric="a", header=1)
    else:
        X, _ = files.read(path, numeric="a", header=1)
        assert [None if value != value else value for value in X["a"].tolist()] == expected


def test_skipped_rows_before_the_end_are_reported(saved):
    assert files.open_table(saved("a,b\n,\n1,2\na,b\n3,4\n")).notes == [
        "rows that have only empty cells are skipped, from line 2.",
        "rows that repeat the column names are skipped, from line 4.",
    ]
    assert files.open_table(saved("a,b\n1,2\n,\n,\n")).notes == []


def test_a_comment_as_wide_as_the_table_is_not_its_header(saved, values):
    assert values(saved("# made today, by hand\na,b\n1,p\n2,q\n")) == {"a": [1, 2], "y": ["p", "q"]}
    assert values(saved("# of rooms,b\n1,p\n2,q\n3,p\n"))["# of rooms"] == [1, 2, 3]


def test_a_last_row_is_a_total_only_if_it_adds_up(saved, values):
    rows = "firm,a,y\nShell,500,1\nBP,20,2\n"
    assert values(saved(rows + "Total,700,1"))["firm"] == ["Shell", "BP", "Total"]
    assert values(saved(rows + "Total,520,3"))["firm"] == ["Shell", "BP"]


def test_lines_are_counted_past_breaks_within_quotes(saved):
    with pytest.raises(ValueError, match="line 6 has 1 cells"):
        files.read(saved('"a\nb",c\n"x\n\ny",1\nz\n'))


def test_the_further_lines_of_an_orange_header(saved):
    head = "kind\tsize\tzone\twho\tn\nd\tcontinuous\t1 2\ts\tc\nclass\t\t\tmeta\tweight\n"
    X, y = files.read(saved(head + "p\t1.5\t1\tAl\t2\nq\t?\t2\tBo\t3\n", "t.tab"))
    assert (list(X), X["zone"].tolist(), y.tolist()) == (["size", "zone"], ["1", "2"], ["p", "q"])
    assert X.weights.tolist() == [2, 3]


def test_oranges_blanks(saved, values):
    text = "a\tb\ty\nc\td\td\n\t\tclass\n1.5\t~\tp\n~\t.\tq\n.\tk\tq\n"
    assert values(saved(text, "t.tab")) == {
        "a": [1.5, None, None],
        "b": [None, None, "k"],
        "y": ["p", "q", "q"],
    }


@pytest.mark.parametrize("separator", "\t,")
def test_oranges_header_of_one_line(separator, saved, values):
    text = "mS#name,cD#kind,C#a,D#code,iC#z,b\nAl,p,1.5,1,1,~\nBo,q,2.5,2,2,3\n"
    found = values(saved(text.replace(",", separator)))
    assert found == {"a": [1.5, 2.5], "code": ["1", "2"], "b": [None, 3], "y": ["p", "q"]}


def test_a_name_with_a_number_sign_is_no_orange_header(saved, values):
    found = values(saved("C#level,S#,#items,y\n1,2,3,p\n"))
    assert list(found) == ["C#level", "S#", "#items", "y"]
