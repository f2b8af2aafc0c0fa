"""The pages in Chromium."""

import base64
import io
import re
from itertools import product
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.pages.samples import MARKUP, MARKUP_LABEL, MARKUP_WORD, PAGES
from tests.pages.test_style_page import PERIODIC, TOLD

SCREEN_CHECKS = Path(__file__).with_name("screen_checks.js").read_text()


@pytest.mark.parametrize("name", PAGES)
def test_a_page_fits_a_phone_and_shows_markup_as_text(visit, name):
    page = visit(name, viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("script").count() == 1
    assert page.locator("img").count() == page.locator("figure:not(.rolling)").count()
    text = page.locator("body").inner_text()
    assert MARKUP_LABEL in text
    if name in ("run", "style", "explanation"):
        assert MARKUP in text
        assert MARKUP_WORD in text


def test_the_report_is_worked_by_keyboard(visit):
    page = visit("run", permissions=["clipboard-read", "clipboard-write"])
    panel = page.locator("#fragments .panel:visible")
    page.locator("#fragments [role=tab]").first.focus()
    for pressed, label in [("ArrowRight", "Terse"), ("End", "Wordy"), ("ArrowRight", MARKUP_LABEL)]:
        page.keyboard.press(pressed)
        expect(page.locator(":focus")).to_have_attribute("aria-selected", "true")
        expect(panel.locator("h3").first).to_have_text(f"{label}: more often")
    for copied in (
        panel.locator(".notation code").first.inner_text(),
        "% It needs \\usepackage[linguistics]{forest}.\n\\begin{forest}",
    ):
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()").startswith(copied)
    page.keyboard.press("Tab")
    with page.expect_download() as download:
        page.keyboard.press("Space")
    assert ElementTree.parse(download.value.path()).findall("{*}text")
    assert download.value.suggested_filename.startswith("fragment-1-b-a-b-amp-7-")


def test_sentences_are_explained_by_keyboard(visit):
    page = visit("explanation")
    page.locator(".verdicts a").last.click()
    expect(page.locator("[id^=text-tab]").last).to_have_attribute("aria-selected", "true")
    page.locator("#text-tab-1").click()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".panel > .text-name:visible")).to_have_text(f"{MARKUP}1")
    page.keyboard.press("Tab")  # To the plot, which comes before the text.
    page.keyboard.press("Tab")
    for pressed, number in [("ArrowRight", 2), ("End", 24)]:
        page.keyboard.press(pressed)
        expect(page.locator(".why:visible b")).to_contain_text(f"Sentence {number}:")
        marked = page.locator(".why:visible mark").first.text_content().split(" … ")[0]
        expect(page.locator(".sentence[aria-current=true]:visible")).to_contain_text(marked)


@pytest.mark.parametrize("settings", [{"color_scheme": "dark"}, {"forced_colors": "active"}])
def test_trees_take_the_colour_of_the_text(visit, settings):
    tree = visit("run", **settings).locator(".tree svg").first
    fill, colour = (tree.evaluate(f"it => getComputedStyle(it).{it}") for it in ("fill", "color"))
    assert fill == colour != "rgb(28, 33, 40)"


def test_a_browser_without_scripts_shows_every_label(visit):
    page = visit("run", java_script_enabled=False)
    assert page.locator("#fragments .panel:visible").count() == 3
    assert page.locator("button:visible").count() == 0


def test_a_label_holds_for_the_page_and_for_its_address(visit):
    page = visit("run", permissions=["clipboard-read", "clipboard-write"])
    chosen, sets = page.locator("[aria-selected=true]"), page.locator("[role=tablist]").count()
    assert sets > 1
    page.locator("#fragments [role=tab]", has_text="Wordy").click()
    page.locator("#fragments [data-link]").click()
    link = page.evaluate("navigator.clipboard.readText()")
    assert link.endswith("#fragments-tabs&show=Wordy")
    page.locator("nav a", has_text="Scores").click()
    page.wait_for_url(lambda url: url.endswith("#scores&show=Wordy"))
    page.reload()
    expect(chosen).to_have_text(["Wordy"] * sets)
    expect(page.locator("#scores h2")).to_be_in_viewport()
    page.goto(link.replace("Wordy", quote(MARKUP_LABEL)))
    expect(chosen).to_have_text([MARKUP_LABEL] * sets)
    expect(page.locator("#fragments [role=tablist]")).to_be_in_viewport()
    page.wait_for_url(lambda url: "#fragments-tabs&show=" in url)
    changes = """new Promise((resolve) => {
        addEventListener("hashchange", () => resolve("goes on changing"));
        setTimeout(resolve, 200, "rests");
    })"""
    assert page.evaluate(changes) == "rests"


@pytest.mark.parametrize(
    ("button", "panels", "has_scores"), [(None, 1, True), ("alone", 1, False), ("all", 3, True)]
)
def test_what_is_printed(visit, button, panels, has_scores):
    page = visit("run")
    if button:
        page.evaluate("() => { window.print = () => {}; }")
        page.locator(f"#fragments [data-print={button}]").click()
    page.emulate_media(media="print")
    assert page.locator("#fragments .panel:visible").count() == panels
    assert page.locator("#scores h2").is_visible() == has_scores
    assert page.locator("#fragments .excerpted").is_visible() == (panels == 1)
    assert page.locator("button:visible").count() == 0


@pytest.mark.parametrize("name", PAGES)
def test_nothing_is_clipped_broken_or_faint(visit, name):
    page = visit(name)
    page.evaluate(SCREEN_CHECKS)
    for width, scheme in product((390, 1280), ("light", "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("faults()") == [], (width, scheme)


def test_figures_take_the_ground_of_the_dark_theme(visit):
    figure = visit("run", color_scheme="dark").locator("#figure-scores img")
    pixels = Image.open(io.BytesIO(figure.screenshot())).convert("RGB")
    assert max(pixels.getcolors(1 << 24))[1] == pytest.approx((0x14, 0x18, 0x1D), abs=2)
    assert pixels.convert("L").getextrema()[1] > 180


@pytest.mark.usefixtures("plain_figures")
def test_the_reader_chooses_a_pair_to_compare(visit, nld, pages, tmp_path):
    habits = {"Bare": TOLD, "Grand": PERIODIC, "Plain": TOLD, "Single": PERIODIC}
    for label, tree in habits.items():
        (tmp_path / label).mkdir()
        for text in range(1 if label == "Single" else 6):
            trees = [tree.format(f"{label}{text}x{at}") for at in range(12)]
            (tmp_path / label / f"{text}.mrg").write_text("\n".join(trees))
    nld("style", tmp_path, "--out", pages / "pair")
    page = visit("pair/report")
    cells = page.locator("#pair tr", has_text="Periodic").locator("td:visible")
    page.locator("#pair select").first.select_option("Plain")
    for other, shown in {
        "Grand": ["100 ", "0 ", "Grand"],
        "Bare": ["0 ", "0 ", "unclear"],
        "Single": ["0 ", "100 ", "not tested"],
    }.items():
        page.locator("#pair select").last.select_option(other)
        expect(page.locator("#pair thead .n:visible")).to_have_text(sorted([other, "Plain"]))
        expect(cells).to_have_text([re.compile(f"^{start}") for start in shown])


def test_an_address_reopens_a_passage_or_a_sentence(visit):
    page = visit("explanation")
    page.locator("[id^=text-tab]").last.click()
    page.locator(".track > a:visible").last.click()
    page.wait_for_url(re.compile("#place-.*show="))
    places = {page.url: "#" + page.locator(".place:visible").get_attribute("id")}
    page.locator(".sentence:visible").nth(6).click()
    places[page.url] = ".sentence[aria-current=true]:visible"
    for address, shown in places.items():
        page.goto("about:blank")
        page.goto(address)
        expect(page.locator(shown)).to_be_in_viewport()
    expect(page.locator(".why:visible b")).to_contain_text("Sentence 7:")


def test_a_printed_pair_has_its_hypotheses_scale_and_validation(visit):
    page = visit("verification")
    page.evaluate("() => { window.print = () => {}; }")
    page.locator("#evidence [data-print=alone]").click()
    page.emulate_media(media="print")
    printed = page.inner_text("main")
    assert "strangers" not in printed
    for part in ("Another writer.", "The verbal scale", "equal error rate", "not the probability"):
        assert printed.count(part) == 1


def test_a_page_opens_on_a_label_that_has_findings(visit, pages):
    html = (pages / "run.html").read_text("utf-8")
    panel = re.compile('<div class="panel"[^>]*>')
    (pages / "blank.html").write_text(
        panel.sub(r'\g<0><p class="no-finding"></p>', html, 1), "utf-8"
    )
    expect(visit("blank").locator("[aria-selected=true]").first).to_have_text("Terse")


def test_the_verdict_comes_before_the_plot(visit):
    page = visit("explanation")
    lede, plot = (page.locator(f"{part}:visible").first for part in (".lede", ".rolling"))
    assert lede.bounding_box()["y"] < plot.bounding_box()["y"]


@pytest.mark.parametrize(("name", "table"), [("run", "#verdicts"), ("explanation", ".verdicts")])
def test_a_phone_shows_why_a_text_was_refused(visit, name, table):
    page = visit(name, viewport={"width": 360, "height": 700})
    reasons = page.locator(f"{table} :is(td.wraps:nth-child(2), .refusal)").all()
    assert reasons
    assert all(box["x"] + box["width"] <= 360 for box in (it.bounding_box() for it in reasons))


@pytest.mark.parametrize("name", PAGES)
def test_no_printed_type_is_small(visit, name):
    page = visit(name, viewport={"width": 673, "height": 900})  # The text of an A4 page.
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate("document.documentElement.scrollWidth") == 673, "or all of it shrinks"
    pixels = """[...document.querySelectorAll("main *:not(svg *)")]
        .filter(it => it.checkVisibility())
        .map(it => parseFloat(getComputedStyle(it).fontSize))"""
    assert 0.75 * min(page.evaluate(pixels)) > 7.4
    for image in page.locator("figure img:visible").all():
        svg = base64.b64decode(image.get_attribute("src").partition(",")[2]).decode()
        points = float(re.search(r'width="([\d.]+)pt', svg)[1])
        scale = 0.75 * image.bounding_box()["width"] / points
        assert scale * min(map(float, re.findall(r"font[^;>]*?([\d.]+)px", svg))) > 7
