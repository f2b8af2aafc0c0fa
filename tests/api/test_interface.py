"""Every command is a function, and Python and the command line are one interface."""

import inspect

import pandas as pd
import pytest
from pydantic import ValidationError

import nld_dask
from nld_dask import NldError
from nld_dask.analyses import COMMANDS, FUNCTIONS, load_command
from tests.commands.conftest import nld  # noqa: F401
from tests.commands.test_verify import case  # noqa: F401
from tests.corpora import load_job, write_folders

pytestmark = pytest.mark.usefixtures("plain_figures")

TEXTS = ["The cat sat on the mat. It purred.", "Dogs bark, and the caravan moves on."]


@pytest.fixture
def corpus(tmp_path):
    return write_folders(tmp_path / "corpus", each=3)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_every_command_has_a_function_with_a_signature(function):
    assert "settings" in inspect.signature(getattr(nld_dask, function)).parameters


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_its_help(nld, name):  # noqa: F811
    assert COMMANDS[name][1] in " ".join(nld(name, "--help").out.split())
    assert load_command(name).name == name


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_fits_a_screen(nld, name):  # noqa: F811
    assert len(nld(name, "--help").out.splitlines()) <= 32


def test_the_rarer_options_have_a_help_of_their_own(nld):  # noqa: F811
    usual, every = nld("run", "--help").out, nld("run", "--help-all").out
    assert "--help-all" in usual
    for option in ("--speakers", "--tls-cert"):
        assert option in every
        assert option not in usual


def test_a_job_cannot_be_changed():
    with pytest.raises(ValidationError, match="frozen"):
        load_job().seed = 1


def test_a_list_of_strings_is_a_corpus():
    assert nld_dask.complexity(TEXTS)["S"].tolist() == [2, 1]


@pytest.mark.parametrize("text", ["My secret is safe. Tell nobody", "A secret\nin two lines.txt"])
def test_a_text_in_place_of_a_path_is_refused_unprinted(text):
    with pytest.raises(NldError, match="looks like a text") as refusal:
        nld_dask.check(text)
    assert "secret" not in str(refusal.value)


def test_a_dataframe_with_two_columns_of_one_name_is_refused():
    with pytest.raises(NldError, match="several columns named 'text'"):
        nld_dask.check(pd.DataFrame([TEXTS], columns=["text", "text"]))


def test_tagged_words_are_no_document():
    with pytest.raises(NldError, match="neither a text nor trees"):
        nld_dask.CfgFeatures().fit([[("Dogs", "NNS"), ("bark", "VBP")]])


def test_a_corpus_can_be_read_with_a_number_of_workers():
    assert nld_dask.read_corpus(TEXTS, workers=1)["text"].tolist() == TEXTS


def test_a_folder_with_spaces_in_its_name_is_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folders(tmp_path / "My own essays", each=1)
    assert len(nld_dask.check("My own essays").texts) == 3


def test_results_are_the_same_fresh_written_and_opened_again(corpus, tmp_path):
    fresh = nld_dask.compare(corpus, resamples=5)
    fresh.write(tmp_path / "later")
    nld_dask.compare(corpus, resamples=5, out=tmp_path / "at once")
    for folder in ("later", "at once"):
        opened = nld_dask.open_results(tmp_path / folder)
        assert (opened.newick, opened.notes) == (fresh.newick, fresh.notes)
        assert opened.tables.keys() == fresh.tables.keys()
        for name, table in fresh.tables.items():
            pd.testing.assert_frame_equal(opened.tables[name], table)


def test_ids_that_look_like_numbers_stay_as_they_are():
    frame = pd.DataFrame({"id": ["007", "1e3"], "text": TEXTS})
    result = nld_dask.compare(frame.assign(label=["01", "02"]), job="text", resamples=0)
    assert list(result.distances.index) == list(result.distances.columns) == ["1e3", "007"]
    assert result.texts["nearest_by_burrows_delta"].tolist() == ["007", "1e3"]
    assert set(result.clusters["commonest_label"]) == {"01", "02"}


def test_style_in_python_writes_what_the_command_writes(nld, corpus, tmp_path):  # noqa: F811
    nld("style", corpus, "--top", 3, "--out", "command")
    nld_dask.style(corpus, top=3).write("function")
    for path in (tmp_path / "command").glob("*.csv"):
        assert (tmp_path / "function" / path.name).read_bytes() == path.read_bytes()


def test_fragments_are_returned_without_an_output(corpus):
    rules = nld_dask.fragments(corpus, method="cfg")
    assert rules["count"].is_monotonic_decreasing
    assert rules["fragment"].str.startswith("(").all()


def test_an_open_corpus_keeps_its_settings_and_its_trees(tmp_path):
    frame = pd.DataFrame({"essay": TEXTS, "other": TEXTS[::-1], "L1": ["Thai", "Greek"]})
    corpus = nld_dask.open_corpus(frame, text_column="essay", label_column="L1")
    assert corpus.texts["label"].tolist() == ["Thai", "Greek"]
    parsed = corpus.parse()
    assert len(parsed.sentences) == 3
    counts = parsed.count(["constructions"])["constructions"]
    assert counts["sentences"].tolist() == [2, 1]
    assert nld_dask.complexity(corpus, labels=["Greek"])["S"].tolist() == [1]


def test_an_open_corpus_keeps_its_job(corpus, tmp_path):
    (job := tmp_path / "job.toml").write_text('[corpus]\nlabels = ["Terse"]')
    opened = nld_dask.open_corpus(corpus, job=job)
    assert set(nld_dask.complexity(opened)["label"]) == {"Terse"}
    assert set(opened.parse().count(["cfg"])["cfg"]["label"]) == {"Terse"}


def test_a_transformer_keeps_its_trees_in_a_store(tmp_path):
    stored = nld_dask.CfgFeatures(store=tmp_path / "store").fit_transform(TEXTS)
    assert (stored != nld_dask.CfgFeatures().fit_transform(TEXTS)).nnz == 0
    parses = sorted((tmp_path / "store").glob("parses-*/*"))
    nld_dask.complexity(TEXTS, store=tmp_path / "store")
    assert parses
    assert sorted((tmp_path / "store").glob("parses-*/*")) == parses


def test_a_jobs_cap_holds_for_every_command_and_a_bundled_one_only_in_learning(tmp_path):
    (job := tmp_path / "job.toml").write_text("[pieces]\nmax_sentences = 1")
    assert nld_dask.complexity(TEXTS, job=job)["S"].tolist() == [1, 1]
    assert nld_dask.predict.load(str(job), {"model_folder": "any"}).pieces.cap == 1
    assert nld_dask.complexity.load("text").pieces.cap == 0
    assert load_job("text").pieces.cap == 3000


def test_the_names_of_the_released_manual_can_be_imported():
    from nld_dask.style.complexity import PATTERNS

    from nld_dask.corpus import CorpusOptions, read_corpus
    from nld_dask.trees import from_nltk
    from nld_dask.tregex import Pattern

    assert read_corpus(nld_dask.SAMPLE, CorpusOptions()).documents
    assert nld_dask.style.complexity.PATTERNS is PATTERNS
    assert len(Pattern("NP < DT").matches(from_nltk(nld_dask.parse("The cat sat.")))) == 1
    assert nld_dask.search_corpus is nld_dask.search


def test_a_verification_gives_its_trials_and_opens_again(case, tmp_path):  # noqa: F811
    sides = case / "known", case / "questioned"
    verdicts = nld_dask.verify(*sides, reference=case / "reference", workers=1)
    assert set(verdicts.trials["validation"]) == set(verdicts.tables["validation"]["validation"])
    assert set(verdicts.evidence["id"]) <= set(verdicts["id"])
    verdicts.write(tmp_path / "case")
    pd.testing.assert_frame_equal(nld_dask.open_results(tmp_path / "case"), verdicts)
