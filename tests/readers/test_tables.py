import gzip

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wherenext.core.errors import WherenextError
from wherenext.readers.formats.dates import date_order, read_date
from wherenext.readers.tables import read_table

CLEAN = "site_id,depth,unit\n007,1250.5,µg/L\nÉtang,-2.25,µg/L\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        gzip.compress(CLEAN.encode()),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace(",", "\t").encode(),
        CLEAN.replace(",", "|").encode(),
        CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250").encode(),
        CLEAN.replace("1250.5", '"1,250.5"').replace("-", "−").encode(),
        CLEAN.replace("1250", "１２５０").encode(),
        (
            "Survey of 2024\n\n" + CLEAN.replace("\nÉ", "\n,,\nÉ") + "Total,1248.25,\n\nNote: depths are rough\n"
        ).encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "t.csv").write_bytes(saved)
    table = read_table(tmp_path / "t.csv")
    assert table.text("site_id").tolist() == ["007", "Étang"]
    assert table.numbers("depth").tolist() == [1250.5, -2.25]
    assert table.text("unit").tolist() == ["µg/L", "µg/L"]


def test_the_encoding_is_told_from_the_first_accent_however_late_it_comes(tmp_path):
    (tmp_path / "t.csv").write_text("site_id,unit\n" + "a,ng/L\n" * 200_000 + "b,µg/L\n", "cp1252")
    assert read_table(tmp_path / "t.csv").text("unit").iloc[-1] == "µg/L"


def test_rows_are_numbered_as_an_editor_shows_them(tmp_path):
    (tmp_path / "t.csv").write_text("Title\n\nsite_id,result\na,1\n\nb,2\n")
    assert read_table(tmp_path / "t.csv").frame.index.tolist() == [4, 6]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"", "holds no table"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a table"),
        (b"PK\x03\x04junk", "damaged"),
        (b"site_id,result\na,1\nb,1,5\nc,2\n", "row 3.*3 cells"),
        (b'site_id,result\na,"1\nb,2\nc,3\n', "quotation"),
        (b"site_id;result\na;1,250\nb;2,500\n", "row 2.*1250 or 1.250"),
    ],
)
def test_a_file_that_cannot_be_trusted_gets_a_message(tmp_path, saved, message):
    (tmp_path / "t.csv").write_bytes(saved)
    with pytest.raises(WherenextError, match=message):
        read_table(tmp_path / "t.csv").numbers("result")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("0123456789.,-+e '٣$%", max_size=7), min_size=1, max_size=4))
def test_any_cell_is_a_number_or_not_or_gets_a_message(cells):
    table = read_table(pd.DataFrame({"id": "a", "x": cells}))
    try:
        assert len(table.numbers("x")) == len(cells)
    except WherenextError as error:
        assert "could mean" in str(error)


@pytest.mark.parametrize(
    "spelling",
    ["2024-05-21", "2024/5/21", "20240521", "5/21/2024", "21/05/24", "21.05.2024", "21-May-24", "May 21, 2024", "45433",
     "2024-05-21T00:00:00Z", "Tuesday, 21 May 2024", "5/21/2024 12:00:00 AM"],
)  # fmt: skip
def test_a_date_reads_the_same_however_it_is_spelt(spelling):
    assert read_date(spelling, date_order([spelling])) == "2024-05-21"
