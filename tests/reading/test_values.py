import pytest

from nld_dask.base.errors import NldError
from nld_dask.reading import CorpusOptions
from nld_dask.reading.values import passes

NUMBERS = ["9", "20", "20.0", "25,5", "30", "-3", "", "n/a"]
AGES = ["<16", "16-20", "21 – 25", "26 to 30", ">50", "60+"]
STEPS = ["A2.ii", "B1.i", "B1.ii", "B2.i", "C2.ii", "C2+", "N"]
ICNALE = ["A2_0", "B1_1", "B1_2", "B2_0", "XX_0"]
SIGNS = ["Pre-A1", "A2+", "B1-", "B1", "B1+", "B2", "b2 +", "C1"]
DATES = ["2019-12-31", "2020-06-01 09:30:00"]


@pytest.mark.parametrize(
    ("values", "cells", "kept"),
    [
        (["20..30"], NUMBERS, ["20", "20.0", "25,5", "30"]),
        (["..9"], NUMBERS, ["9", "-3"]),
        (["25.1.."], NUMBERS, ["25,5", "30"]),
        ([">20"], NUMBERS, ["25,5", "30"]),
        ([">=9 <20"], NUMBERS, ["9"]),
        (["-5..0", "n/a"], NUMBERS, ["-3", "n/a"]),
        (["20"], NUMBERS, ["20", "20.0"]),
        ([".."], NUMBERS, []),
        (["<16"], [*AGES, "9"], ["<16", "9"]),
        (["16..25"], AGES, ["16-20", "21 – 25"]),
        ([">25"], AGES, AGES[3:]),
        (["B1..C2"], STEPS, STEPS[1:-1]),
        (["B1.ii..C2.ii"], STEPS, ["B1.ii", "B2.i", "C2.ii"]),
        ([">B1"], STEPS, ["B2.i", "C2.ii", "C2+"]),
        (["B..B"], STEPS, ["B1.i", "B1.ii", "B2.i"]),
        (["B1_2.."], ICNALE, ["B1_2", "B2_0"]),
        (["B1..B2"], SIGNS, SIGNS[2:-1]),
        (["B1+..B2"], SIGNS, ["B1+", "B2", "b2 +"]),
        (["<B1"], SIGNS, ["Pre-A1", "A2+"]),
        (["B1.."], ["A", "B", "A1/A2", "B1-B2"], ["B", "B1-B2"]),
        (["B1..", "A2/B1"], ["A2/B1"], ["A2/B1"]),
        (["2020-01-01..2020-06-01"], DATES, DATES[1:]),
    ],
    ids=str,
)
def test_ranges_of_numbers_levels_and_dates(values, cells, kept):
    assert list(filter(passes(values), cells)) == kept


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        *(("B1..C2", cell) for cell in ("A2/B1", "B1 (low)", "CEFR B2", "upper intermediate", "4")),
        ("B1.ii..", "B1"),
        *(("18..25", cell) for cell in ("16-20", "20 years", "1,000", ">20", "2020-06-01")),
        *(("2020-01-01..", cell) for cell in ("30/06/2020", "2020", "2020-06", "2020-13-01")),
    ],
)
def test_a_value_that_may_lie_in_a_range_is_refused(value, cell):
    with pytest.raises(NldError, match="cannot tell whether"):
        passes([value])(cell)


@pytest.mark.parametrize("column", ["level", "band"])
def test_reading_stops_at_a_value_that_may_lie_in_a_range(write, read, column):
    table = f"id,text,{column}\na,One two.,B2\nb,Three four.,A2/B1\n"
    folder = write({"a.csv": table, "b.csv": f"id,text,{column}\nc,Five six.,B2\n"}, "folder")
    with pytest.raises(NldError, match="cannot tell whether 'A2/B1'"):
        read(folder, where={column: "B1.."})


@pytest.mark.parametrize(
    ("value", "said"), [("30..20", "lower end first"), ("1..B2", "CEFR"), ("B1..C3", "'C3' is no")]
)
def test_an_impossible_range_is_refused(value, said):
    with pytest.raises(ValueError, match=said):
        CorpusOptions(where={"level": value})


TABLE = "id,text,level,Age\na,One two.,9,17\nb,Three four.,21,30\nc,Five six.,35,\n"


def test_a_range_selects_by_a_field_or_any_column(read_file):
    for where, ids in (({"level": "10.."}, "bc"), ({"age": "<=30", "level": ">9"}, "b")):
        assert [it.id for it in read_file("t.csv", TABLE, where=where).documents] == list(ids)


def test_a_further_column_is_kept_from_a_table_or_from_metadata(write, read, read_file, check):
    ages = [[("age", "17")], [("age", "30")], []]
    assert [
        list(it.further) for it in read_file("t.csv", TABLE, keep_columns="age").documents
    ] == ages
    files = {f"{name}.txt": f"Text {name}." for name in "abc"}
    folder = write(files | {"about.csv": "file,L1,Age\na,x,17\nb,y,30\nc,x,\n"}, "folder")
    assert [list(it.further) for it in read(folder, keep_columns="age").documents] == ages
    errors = [
        it.message for it in check(folder, keep_columns="aeg").findings if it.severity == "error"
    ]
    assert any("'aeg'" in message for message in errors)
