"""The reference is made from the code, and describes all that the commands take and write."""

import re

import pandas as pd
import pytest

import nld_dask
from docs import make_reference
from nld_dask.features.recipe import FAMILIES
from tests.commands.conftest import nld  # noqa: F401
from tests.corpora import QUICK_JOB

CALLS = {
    "run": ["essays.csv --job job.toml --out out"],
    "predict": [
        "model new.csv --out out/FILE.csv",
        "model new.csv --pieces --out out/FILE.csv",
        "model new.csv --segments --out out/FILE.csv",
    ],
    "verify": ["known.csv new.csv --reference others.csv --out out"],
    "compare": ["essays.csv --resamples 10 --out out"],
    "contrast": ["essays.csv --out out", "essays.csv --by mark --out out"],
    "search": [
        "the essays.csv --table lines --out out/FILE.csv",
        "the essays.csv --table rates --out out/FILE.csv",
        "_NN essays.csv --fillers words --table fillers --out out/FILE.csv",
    ],
    "style": ["essays.csv --dialogue-apart --out out"],
    "complexity": ["essays.csv --out out/FILE.csv"],
    "errors": ["corrected.csv --corrected-column corrected --out out/FILE.csv"],
    "parse": ["essays.csv --out out/FILE.parquet"],
    "features": ["essays.csv --family constructions --form long --out out/FILE.csv"],
    "fragments": ["essays.csv --method btsg --out out/FILE.parquet --trace out/FILE.csv"],
}


def test_the_page_is_what_the_code_gives():
    page = make_reference.PAGE.read_text("utf-8")
    assert page == make_reference.reference(), "run `python -m docs.make_reference`"


def test_every_setting_has_a_meaning():
    settings = make_reference.job_settings().items()
    fields = {".".join(keys): setting.field for keys, setting in settings if not setting.table}
    for name, family in FAMILIES.items():
        fields |= {f"{name}.{key}": field for key, field in type(family).model_fields.items()}
    assert [name for name, field in fields.items() if not make_reference.meaning_of(field)] == []


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    essays = pd.read_csv(nld_dask.SAMPLE)
    is_suspect = essays.group == essays.group[0]
    tables = {
        "essays": essays.assign(mark=essays.index % 7),
        "corrected": essays.assign(corrected=essays.text.str.replace(" the ", " a ")),
        "known": essays[is_suspect][:1].assign(label="suspect"),
        "new": essays[is_suspect][1:].drop(columns=["label", "group"]),
        "others": essays[~is_suspect].assign(label=essays.group).drop(columns="group"),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    (folder / "job.toml").write_text(f'redundancy = ["btsg"]\n{QUICK_JOB}')
    job, store = folder / "job.toml", folder / "store"
    nld_dask.train(folder / "essays.csv", job=job, store=store, out=folder / "model")
    return folder


def matches(described, name):
    """A run of capitals in a description stands for any text, unless the name has it too."""
    return described == name or re.fullmatch(re.sub("[A-Z]{2,}", ".+", re.escape(described)), name)


def columns_of(described):
    names = [name for names in described.get("columns", ()) for name in names.split(", ")]
    if "like" in described:
        command, file = described["like"].split(": ")
        names += columns_of(make_reference.outputs()[command][file])
    return names


@pytest.mark.parametrize(
    ("command", "arguments"), [(name, call) for name, calls in CALLS.items() for call in calls]
)
def test_every_file_and_column_is_described(nld, inputs, tmp_path, command, arguments):  # noqa: F811
    words = [inputs / word if (inputs / word).exists() else word for word in arguments.split()]
    (out := tmp_path / "out").mkdir()
    nld(command, *words, "--store", inputs / "store", "--workers", 1)
    files = make_reference.outputs()[command]
    written = [path for path in out.iterdir() if not path.name.startswith(".")]
    assert written
    for path in written:
        # A file may be described under the options that write it, and a folder by its contents.
        entries = [
            entry
            for name, entry in files.items()
            if any(matches(word.partition("/")[0], path.name) for word in name.split())
            or (name.startswith("--") and name in arguments)
        ]
        assert entries, f"{path.name} is not described"
        if path.suffix in (".csv", ".parquet"):
            table = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
            known = [name for entry in entries for name in columns_of(entry)]
            undescribed = [name for name in table if not any(matches(k, name) for k in known)]
            assert undescribed == [], path.name
