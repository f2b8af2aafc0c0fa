import shutil

import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from nld_dask.analyses.classify.run import run
from nld_dask.cli import nld as commands
from tests.corpora import perform
from tests.pages.samples import JOB, MARKUP, write_case, write_corpus

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    f"--disable-{it}" for it in ("gpu", "quic", "background-networking", "component-update", "sync")
]

QUICK_COMPARISON = "--set", "features.btsg.sweeps=2", "--resamples", 10


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Markup is in a label, the words, and the names of a text and a rejected file."""
    folder = write_corpus(tmp_path_factory.mktemp("corpus") / MARKUP)
    (folder / "Terse" / f"{MARKUP}.txt").write_bytes(b"\x00\x01\x02" * 50)
    return folder


@pytest.fixture(scope="session")
def finished(corpus, tmp_path_factory):
    """A run's folder."""
    out = tmp_path_factory.mktemp("run")
    perform(run, str(out), JOB, {"corpus": {"path": str(corpus)}})
    return out


@pytest.fixture
def run_with(corpus, tmp_path, plain_figures):
    """Runs the job with other settings, and gives its folder."""

    def call(**settings):
        perform(run, tmp_path / "run", JOB, {"corpus": {"path": str(corpus)}} | settings)
        return tmp_path / "run"

    return call


@pytest.fixture(scope="session")
def nld():
    def call(*arguments):
        words = [*map(str, arguments), "--workers", "1", "--quiet"]
        return CliRunner().invoke(commands, words, catch_exceptions=False).stdout

    return call


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=[*OFFLINE, "--no-first-run"]
        )


@pytest.fixture(scope="session")
def pages(nld, corpus, finished, tmp_path_factory):
    """Each is copied to a folder of its own, so that it can lean on no other file."""
    folder = tmp_path_factory.mktemp("pages")
    nld("predict", finished, corpus / "Terse", "--explain", folder / "explanation.html")
    nld("style", corpus, "--out", folder / "style")
    nld("compare", corpus, "--out", folder / "comparison", *QUICK_COMPARISON)
    nld("contrast", corpus, "--out", folder / "contrast", "--against", "Terse")
    known, questioned, reference = write_case(folder / "case")
    nld("verify", known, questioned, "--reference", reference, "--out", folder / "verification")
    for name in ("style", "comparison", "contrast", "verification"):
        shutil.copy(folder / name / "report.html", folder / f"{name}.html")
    shutil.copy(finished / "report.html", folder / "run.html")
    return folder


@pytest.fixture
def visit(browser, pages):
    """Opens a page, and afterwards checks that it had no error and asked for nothing."""
    troubles, contexts = [], []

    def call(name, **settings):
        contexts.append(browser.new_context(**settings))
        page, url = contexts[-1].new_page(), (pages / f"{name}.html").as_uri()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda it: troubles.append(it))
        page.on("request", lambda it: it.url.startswith((url, "data:")) or troubles.append(it))
        page.goto(url)
        return page

    yield call
    for context in contexts:
        context.close()
    assert not troubles
