"""`nld explore`, in Chromium and over HTTP."""

import io
import json
import re
import shlex
import signal
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

import nld_dask

MARKUP = "<img/src=x/onerror=alert`1`>"
SENTENCES = {
    "(ROOT (S (NP (PRP I)) (VP (VBD saw) (NP (DT the) (JJ red) (NN kite))) (. .)))": "Polish",
    "(ROOT (S (NP (PRP We)) (VP (VBD saw) (NP (JJ old) (NN barn))) (. .)))": "Dutch",
    f"(ROOT (S (NP (NN =SUM) (NN {MARKUP})) (VP (VBD fell)) (. .)))": MARKUP,
}


def padding(*text):
    """Texts that are much alike would be taken for one writer's."""
    words = " ".join(f"(NN w{text[0]}x{text[1]}x{at})" for at in range(60))
    return f"(ROOT (NP {words}))"


@pytest.fixture(scope="module")
def essays(tmp_path_factory):
    """Each text has every sentence once, and its label's three times more."""
    rows = [
        (
            f"t{kind}{at}",
            label,
            ("young", "aged")[at % 2],
            "\n".join([*SENTENCES, *[tree] * 3, padding(kind, at)]),
        )
        for kind, (tree, label) in enumerate(SENTENCES.items())
        for at in range(8)
    ]
    path = tmp_path_factory.mktemp("explored") / "my essays.csv"
    pd.DataFrame(rows, columns=["id", "mother", "age", "tree"]).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def explorer(essays):
    asked = {"label_column": "mother", "columns": ["age"], "browser": False, "workers": 1}
    with nld_dask.explore(essays, language="en", **asked) as running:
        yield running


@pytest.fixture
def page(browser, explorer):
    """Afterwards, it must have had no error, and have asked for nothing from elsewhere."""
    context, troubles = browser.new_context(), []
    page, home = context.new_page(), explorer.address.partition("?")[0]
    for event in ("pageerror", "dialog"):
        page.on(event, lambda trouble: troubles.append(trouble))
    page.on("request", lambda asked: home in asked.url or troubles.append(asked))
    page.goto(explorer.address)
    yield page
    context.close()
    assert not troubles


def search(page, query, count):
    page.fill("#query", query)
    page.keyboard.press("Enter")
    expect(page.locator("#said")).to_contain_text(f"{count} matches")
    expect(page.locator("body")).not_to_have_class("stale")


def get(address, path, headers=None, method="GET", **fields):
    parts = urlsplit(address)
    fields = {"token": parts.query.removeprefix("token=")} | fields
    connection = HTTPConnection(parts.netloc)
    connection.request(method, f"{path}?{urlencode(fields)}", headers=headers or {})
    response = connection.getresponse()
    answer = response.status, response.read().decode()
    connection.close()
    return answer


def test_typing_gives_lines_rates_and_fillers(page):
    page.keyboard.type("saw * kite|barn")
    expect(page.locator("#said")).to_contain_text("48 matches")
    expect(page.locator(".line mark").first).to_have_text("saw")
    expect(page.locator("#rates tr").first).to_contain_text(re.compile(r"Dutch.*×[34]\."))
    expect(page.locator("#filled th")).to_have_text(["old"])


def test_the_page_the_command_and_python_agree(page, essays, nld, tmp_path):
    search(page, "NP < JJ", 96)
    page.select_option("#sort", "right")
    page.get_by_text("age", exact=True).last.click()
    page.check("[name=age][value=young]")
    expect(page.locator("#said")).to_contain_text("48 matches")
    expect(page.locator("body")).not_to_have_class("stale")
    command = shlex.split(page.inner_text("#command"))[1:]
    asked = {"label_column": "mother", "where": {"age": "young"}, "sort": "right"}
    found = nld_dask.search(essays, "NP < JJ", fillers="words", **asked)
    for table in ("lines", "rates", "fillers"):
        with page.expect_download() as download:
            page.click(f"[data-table={table}]")
        exported = Path(download.value.path()).read_bytes()
        nld(*command, "--table", table, "--out", tmp_path / "out.csv")
        assert exported == (tmp_path / "out.csv").read_bytes()
        column = "match" if table == "lines" else "count"
        assert list(pd.read_csv(io.BytesIO(exported))[column]) == list(
            getattr(found, table)[column]
        )


def test_the_address_reopens_the_view(page):
    search(page, "saw", 96)
    page.select_option("#by", "age")
    expect(page.locator("#rates th")).to_have_text(["aged", "young"])
    page.locator(".line").nth(3).click()
    expect(page.locator(".sketch")).to_be_visible()
    shown = page.inner_text("#concordance")
    page.reload()
    expect(page.locator(".sketch")).to_be_visible()
    expect(page.locator("#rates th")).to_have_text(["aged", "young"])
    assert page.inner_text("#concordance") == shown
    page.go_back()
    expect(page.locator("#by")).to_have_value("label")


def test_nodes_chosen_by_keyboard_make_a_query(page):
    search(page, "red", 48)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".paragraph span")).to_contain_text("I saw the red kite")
    page.keyboard.press("Tab")
    page.locator(".sketch g").first.focus()
    for key in [*["ArrowRight"] * 7, "Space", *["ArrowRight"] * 4, "Space", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#query")).to_have_value("VP < (VBD < {saw} $+ (NP < JJ))")
    expect(page.locator("#said")).to_contain_text("96 matches")


def test_any_one_node_of_a_tree_finds_its_sentence(page):
    for label in (".", MARKUP, "=SUM", "NN"):
        search(page, "sum", 48)
        page.locator(".line").first.click()
        page.get_by_role("checkbox", name=label, exact=True).first.click()
        page.get_by_role("button", name="Find others like it").click()
        expect(page.locator("#said")).to_contain_text(
            re.compile(r"^[1-9][\d,]+ matches.*(Tregex|tags)")
        )


def test_markup_stays_text_and_the_page_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    search(page, "fell", 48)
    page.locator(".line").first.click()
    for part in ("#lines", "#rates", ".sketch"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_export_runs_no_formula(explorer):
    _, text = get(explorer.address, "/export", view=json.dumps({"query": "fell"}))
    assert ",'=SUM" in text


def test_a_near_miss_and_the_catalogue_lead_to_a_construction(page):
    search(page, "past tens", 0)
    page.click("#hints button")
    expect(page.locator("#said")).to_contain_text("144 matches")
    page.locator("#catalogue").get_by_text("comma splice").click()
    expect(page.locator("#query")).to_have_value("comma splice")


@pytest.mark.parametrize(("query", "said"), [("NP < (DT", "never closed"), ("a" * 6000, "at most")])
def test_a_refused_query_leaves_the_page_usable(page, query, said):
    page.fill("#query", query)
    expect(page.locator("#said.error")).to_contain_text(said)
    search(page, "kite", 48)


def test_a_slow_query_is_stopped(page, explorer, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(explorer, "patience", 0)
        page.fill("#query", "NP")
        expect(page.locator("#said.error")).to_contain_text("was stopped")
    search(page, "kite", 48)


@pytest.mark.parametrize("path", ["/", "/lines", "/summary", "/sentence", "/export"])
@pytest.mark.parametrize(
    "change",
    [
        {"token": ""},
        {"token": "é"},
        {"headers": {"Host": "example.invalid"}},
        {"headers": {"Origin": "http://example.invalid"}},
        {"headers": {"Origin": "null"}},
    ],
)
def test_only_its_own_page_is_answered(explorer, path, change):
    view = json.dumps({"query": "kite"})
    assert get(explorer.address, path, view=view)[0] == 200
    status, text = get(explorer.address, path, view=view, **change)
    assert (status, list(json.loads(text))) == (403, ["error"])


def test_a_browser_without_the_token_sees_nothing(page, explorer):
    assert page.goto(explorer.address.partition("?")[0]).status == 403
    assert "Polish" not in page.content()


def test_no_file_is_served_and_nothing_is_changed(explorer, essays):
    for path in ("/explore.js", "/../" + essays.as_uri().removeprefix("file:///")):
        assert get(explorer.address, path)[0] == 404
    assert get(explorer.address, "/lines", method="POST")[0] == 405
    assert list(essays.parent.iterdir()) == [essays]


@pytest.mark.parametrize(
    ("path", "view"),
    [
        ("/lines", "{"),
        ("/lines", '{"query": "kite", "limit": 1000000}'),
        ("/lines", '{"query": "kite", "by": "nothing"}'),
        ("/lines", '{"query": "kite", "where": {"age": []}}'),
        ("/sentence", '{"line": [0, 99999]}'),
    ],
)
def test_a_bad_view_gets_a_message(explorer, path, view):
    status, text = get(explorer.address, path, view=view)
    assert (status, list(json.loads(text))) == (400, ["error"])


def test_the_command_prints_its_address_first_and_serves_a_run(finished):
    command = [sys.executable, "-m", "nld_dask", "explore", finished, "--no-browser"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        # A test run in a shell's background would hand down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            address = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", address)
            _, text = get(address, "/lines", view=json.dumps({"query": "ZEBRAwordy"}))
            assert json.loads(text)["count"] == 168
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def test_a_line_has_its_correction(browser):
    texts = ["She has car. They sell the boat.", "We saw a farm. He owns the horse."]
    corpus = pd.DataFrame(
        {"text": texts, "corrected": [texts[0].replace("car", "a car"), texts[1]]}
    )
    with nld_dask.explore(corpus, language="en", browser=False, workers=1) as running:
        page = browser.new_page()
        page.goto(running.address)
        page.fill("#query", "has|owns")
        expect(page.locator(".line")).to_have_count(2)
        expect(page.locator(".correction")).to_have_text(["Corrected: She has a car."])
        page.close()
