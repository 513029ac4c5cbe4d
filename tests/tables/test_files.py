import numpy as np
import pandas as pd
import pytest

import qkcore as qk
from qkcore.tables import FileFormat, read_table, split_off_labels
from qkcore.tables.text import to_csv

pytestmark = pytest.mark.filterwarnings("ignore::qkcore.QkcoreWarning")

CLEAN = (
    "Age,Town,Body mass,Label\n40,Zürich,1250.5,yes\n51,Genève,-0.25,no\n33,Zürich,,yes\n62,Bern,3.125,no\n"
)
SEMICOLONS = CLEAN.replace(",", ";")
FRAME = pd.DataFrame(
    {
        "Age": [40, 51, 33, 62],
        "Town": ["Zürich", "Genève", "Zürich", "Bern"],
        "Body mass": [1250.5, -0.25, np.nan, 3.125],
        "Label": ["yes", "no", "yes", "no"],
    }
)


def read(tmp_path, content, name="t.csv", expected=("Label",), **form):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, FileFormat(**form), expected)


def assert_is_the_clean_table(table):
    rows = split_off_labels(table, "label")
    assert len(rows.table.columns) == 3
    np.testing.assert_array_equal(table.numbers(table.find("Age")), FRAME["Age"])
    np.testing.assert_array_equal(table.numbers(table.find("Body mass")), FRAME["Body mass"])
    assert table.categories(table.find("Town")).tolist() == ["zürich", "genève", "zürich", "bern"]
    assert rows.y.tolist() == FRAME["Label"].tolist()


VARIANTS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal comma": SEMICOLONS.replace(".", ","),
    "grouped digits": SEMICOLONS.replace(".", ",").replace("1250", "1.250"),
    "quoted thousands": CLEAN.replace("1250.5", '"$1,250.50"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "latin-1": CLEAN.encode("latin-1"),
    "separate accents": CLEAN.replace("ü", "u\u0308", 1),
    "old mac": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\n", "\r\n \n,,,\n"),
    "title": "Survey, spring\n\nExported,2024-01-02\n" + CLEAN,
    "group names": "Person,,,Outcome\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "header style": CLEAN.replace("Body mass,Label", "BODY_MASS,LABEL"),
    "direction marks": CLEAN.replace("51", "\u202a51\u202c").replace("yes", "yes\u202e"),
    "totals": CLEAN + ",TOTAL:,1253.375,2\n",
    "spelt gap": CLEAN.replace(",,", ",#DIV/0!,"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, name):
    assert_is_the_clean_table(read(tmp_path, VARIANTS[name]))


def test_parquet_excel_and_arff(tmp_path):
    FRAME.to_parquet(tmp_path / "t.parquet")
    assert_is_the_clean_table(read_table(tmp_path / "t.parquet"))
    FRAME.set_index("Age").to_parquet(tmp_path / "t.parquet")
    assert_is_the_clean_table(read_table(tmp_path / "t.parquet"))
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Notes": ["see next"]}).to_excel(book, sheet_name="About", index=False)
        FRAME.to_excel(book, sheet_name="Rows", index=False, startrow=2, startcol=1)
    table = read_table(tmp_path / "t.xlsx", expected=["Label"])
    assert_is_the_clean_table(table)
    assert table.lines.tolist() == [4, 5, 6, 7]
    with pytest.raises(qk.InputError, match=r"'About', 'Rows'\. Set sheet"):
        read_table(tmp_path / "t.xlsx")
    kinds = ["Age numeric", "Town string", "'Body mass' real", "Label {yes,no}"]
    head = "@relation r\n" + "".join(f"@attribute {kind}\n" for kind in kinds) + "@data\n"
    assert_is_the_clean_table(read(tmp_path, head + CLEAN.split("\n", 1)[1].replace(",,", ",?,"), "t.ARFF"))


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1.5,2,a\n2.5,3,b\n1,1,a\n", ["0", "1", "2"], 3),
        ("1 2  3\n4 5  6\n", ["0", "1", "2"], 2),
        ("x,u,y\nx,v,n\nz,u,y\n", ["0", "1", "2"], 3),
        ("0,1,2\n5,3,1\n4,4,0\n", ["0", "1", "2"], 2),
        (",a,b\n0,3,1\n1,4,0\n", ["Unnamed: 0", "a", "b"], 2),
    ],
)
def test_a_header_is_told_from_data(tmp_path, text, names, rows):
    table = read(tmp_path, text, expected=())
    assert (list(table.columns), len(table)) == (names, rows)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "a,Label\n", "no rows"),
        ("t.csv", CLEAN + "7,Bern", "line 6 has 2 cell"),
        ("t.csv", CLEAN.replace("-0.25", "-0,25"), "line 3 has 5 cell"),
        ("t.csv", CLEAN.replace(",no", ',"no', 1), "line 3 .* unclosed quote"),
        ("t.csv", CLEAN.replace("Town", "Age"), "several columns named 'Age'"),
        ("t.csv", CLEAN.encode("utf-16-le"), "not text in a known encoding"),
        ("t.xlsx", CLEAN, "not a readable workbook"),
        ("t.parquet", CLEAN, "not a readable Parquet"),
        ("t.arff", CLEAN, "not a readable ARFF"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(qk.InputError, match=message):
        read(tmp_path, text, name)


@pytest.mark.parametrize("cell", ["about 51", "inf", "5_1"])
def test_one_bad_cell_does_not_make_a_column_categorical(tmp_path, cell):
    table = read(tmp_path, CLEAN.replace("51", cell))
    assert table.is_numeric("Age")
    with pytest.raises(qk.InputError, match=f"line 3, column 'Age': '{cell}'"):
        table.numbers("Age")
    assert np.isnan(read(tmp_path, CLEAN.replace("51", cell), missing=(cell,)).numbers("Age")[1])


@pytest.mark.parametrize("form", ["({})", "{}-", "<{}", "{} kg", "not measured"])
def test_mostly_unreadable_numbers_are_not_categories(tmp_path, form):
    rows = "".join(f"{i + 0.5 if i < 12 else form.format(i + 0.5)},a\n" for i in range(30))
    assert read(tmp_path, "x,Label\n" + rows).is_numeric("x")


def test_a_few_ranges_are_categories_and_total_can_be_one(tmp_path):
    table = read(tmp_path, "x,y,Label\ntotal,<18,a\npart,18-65,b\ntotal,>65,a\n")
    assert (len(table), table.is_numeric("y")) == (3, False)


def test_a_separator_is_spelt_out_or_refused(tmp_path):
    assert_is_the_clean_table(read(tmp_path, VARIANTS["tabs"], separator=r"\t"))
    with pytest.raises(qk.InputError, match="separator must"):
        FileFormat(separator='"')


def test_an_ambiguous_number_is_not_guessed(tmp_path):
    text = "a;Label\n1,234;0\n7;1\n"
    with pytest.raises(qk.InputError, match=r"could be 1234 or 1\.234"):
        read(tmp_path, text).numbers("a")
    assert read(tmp_path, text, decimal=",").numbers("a")[0] == 1.234
    assert read(tmp_path, text, decimal=".").numbers("a")[0] == 1234


def test_labels_are_merged_by_spelling_and_never_imputed(tmp_path):
    table = read(tmp_path, "a,Label\n1,Yes\n2,\n3,no\n4, YES\n5,Yes\n")
    with pytest.warns(qk.QkcoreWarning) as caught:
        rows = split_off_labels(table, -1)
    assert "line 3" in str(caught[0].message)
    assert (rows.y.tolist(), rows.table.lines.tolist()) == (["Yes", "no", "Yes", "Yes"], [2, 4, 5, 6])
    assert split_off_labels(table, "a >= 4").y.tolist() == [0, 0, 0, 1, 1]


def test_a_spoilt_cell_does_not_turn_a_numeric_target_into_text(tmp_path):
    rows = "a,Label\n" + "".join(f"1,{i / 8}\n" for i in range(30))
    with pytest.raises(qk.InputError, match="line 32, column 'Label': 'abc'"):
        split_off_labels(read(tmp_path, rows + "1,abc"), "Label")
    assert split_off_labels(read(tmp_path, "a,Label\n1,0\n2,-\n3,1\n"), -1).y.tolist() == [0, 1]
    assert split_off_labels(read(tmp_path, "a,Label\n1,1\n2,none\n3,2\n"), -1).y[1] == "none"


def test_arff_types_as_weka_reads_them_and_parquet_bytes(tmp_path):
    text = (
        "@relation r\n@attribute a INTEGER\n@attribute 'a date' date \"yyyy-MM-dd\"\n@data\n1.5,2024-01-02\n"
    )
    table = read(tmp_path, text, "t.arff")
    assert (table.numbers("a")[0], table.columns["a date"][0]) == (1.5, "2024-01-02")
    pd.DataFrame({"a": [b"yes", b"\xff", None]}).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").columns["a"].tolist() == ["yes", r"\xff", ""]


def test_written_text_is_not_a_formula():
    assert to_csv([("=1+1", "@x", "a,b", -1, "-")]) == "'=1+1,'@x,\"a,b\",-1,-\n"
