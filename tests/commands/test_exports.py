import csv
import io
import os
import random

import pyarrow as pa
import pytest

from nld_dask.engine.storage.exports import check_output, csv_bytes

VALUES = {
    pa.string(): ["", "a,b", 'a "b"', "a\nb", "a\rb", " é ", "-1.5", "007"],
    pa.large_string(): ["None", "plain"],
    pa.dictionary(pa.int32(), pa.string()): ["a", "b,c"],
    pa.float64(): [0.0, -0.0, 1.0, 1e-7, 1e22, 1 / 3, float("nan"), float("-inf")],
    pa.float32(): [0.1, 2.0],
    pa.int64(): [0, -3, 2**62],
    pa.bool_(): [True, False],
    pa.null(): [],
}


@pytest.mark.parametrize("seed", range(40))
def test_csv_is_what_the_standard_library_writes(seed):
    rng = random.Random(seed)
    count, kinds = rng.choice([0, 1, 50]), rng.sample(list(VALUES), rng.randint(1, len(VALUES)))
    table = pa.table(
        {
            f"{kind}, a": pa.array(rng.choices([None, *VALUES[kind]], k=count), kind)
            for kind in kinds
        }
    )
    table = pa.concat_tables([table[:17], table[17:]])
    rows = [table.column_names, *(row.values() for row in table.to_pylist())]
    csv.writer(expected := io.StringIO()).writerows(rows)
    assert csv_bytes(table) == expected.getvalue().encode()


def test_text_that_a_spreadsheet_would_run_stays_text():
    table = pa.table({"=a": ["=1,2", " @x", "-1", "-1-1"], "n": [-1e-7] * 4})
    lines = ["'=a,n", '"\'=1,2",-1e-07', "' @x,-1e-07", "-1,-1e-07", "'-1-1,-1e-07"]
    assert csv_bytes(table).decode().splitlines() == lines


def test_an_output_that_cannot_be_written_is_refused_at_once(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not bind root.
    check_output("-")
    with pytest.raises(PermissionError):
        check_output(str(tmp_path / "new/out.csv"))
