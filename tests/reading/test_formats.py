"""PDF, RTF, OpenDocument, web pages, EPUB, Markdown, chats and annotated text."""

import io
import zipfile

import pytest
from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

TEXT = "The café by the river was shut.\nWe didn't wait."


def package(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def pdf(*pages):
    data = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}), PdfPages(data) as document:
        for lines in pages:
            figure = Figure()
            for at, line in enumerate(lines):
                figure.text(0.05, 0.9 - 0.05 * at, line)
            document.savefig(figure)
    return data.getvalue()


FILES = {
    "a.rtf": r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}{\header Page}"
    r"The caf\'e9 by the {\b river} was shut.\par We didn\u8217?t wait.}",
    "a.odt": package(
        {
            "content.xml": '<d xmlns:t="t"><t:tracked-changes><t:p>Gone.</t:p></t:tracked-changes>'
            "<t:p>The café<t:s/>by the <t:span>river</t:span> was shut.<t:note><t:p>No.</t:p>"
            "</t:note></t:p><t:p>We didn't wait.<t:annotation><t:p>Why?</t:p></t:annotation>"
            "</t:p></d>"
        }
    ),
    "a.html": '<meta charset="latin1"><title>Mine</title><nav>Home</nav><p>The café by\nthe '
    "<i>river</i> was shut.<p>We didn&rsquo;t wait.<script>go()</script>".encode("latin1"),
    "a.epub": package(
        {
            "META-INF/container.xml": '<container><rootfile full-path="b/c.opf"/></container>',
            "b/c.opf": '<package><item id="x" href="x%201.html"/><item id="y" href="../y.html"/>'
            '<itemref idref="y"/><itemref idref="x"/></package>',
            "y.html": "<h2>The Start</h2><p>The café by the river was shut."
            '<a epub:type="noteref">1</a></p>',
            "b/x 1.html": '<p>We didn\'t wait.</p><aside epub:type="footnote"><p>No.</p></aside>',
        }
    ),
    "a.md": "---\ntitle: Mine\n---\n- The `café` by the [river][r] was shut.[^a]\n\n"
    "```\nx = 1\n```\n\n    We didn't *wait*.\n\n[r]: http://example.org\n[^a]: No.",
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_writers_words(read_file, name):
    assert [document.text for document in read_file(name, FILES[name]).documents] == [TEXT]


def test_stray_spaces_in_markdown(read_file):
    text = FILES["a.md"].replace("\n", " \n").replace("- The", "-\u00a0The")
    assert read_file("a.md", text).documents[0].text == TEXT


def test_a_pdfs_sentences_run_on_over_lines_and_pages(read_file):
    data = pdf(
        [
            "My Essay 1",
            "The council met on Friday, and after a long and diffi-",
            "cult debate it agreed to build the",
        ],
        ["My Essay 2", "library near the café."],
    )
    assert read_file("a.pdf", data).documents[0].text == (
        "The council met on Friday, and after a long and difficult debate it agreed to build the "
        "library near the café."
    )


def test_a_scan_is_refused(read_file):
    assert "no text layer" in read_file("a.pdf", pdf([])).rejections[0].reason


@pytest.mark.parametrize("name", ["a.pdf", "a.odt", "a.epub"])
@pytest.mark.parametrize("data", [b"Words.", package({"other": ""})], ids=["text", "zip"])
def test_a_damaged_file_is_refused(read_file, name, data):
    assert "damaged" in read_file(name, data).rejections[0].reason


@pytest.mark.parametrize(
    ("stamp", "notice"),
    [
        ("3/5/24, 10:01\u202fPM - ", "<Media omitted>"),
        ("05.03.24, 10:01 - ", "<Medien ausgeschlossen>"),
        ("5/3/2024, 10:01 a.\u00a0m. - ", "IMG-1.jpg (archivo adjunto)"),
        ("[05/03/2024, 10:01:02] ", "\u200eimage omitted"),
        ("\u200e[05/03/2024, 10:01:02] ", "My plan.pdf • \u200e3 pages \u200edocument omitted"),
        ("\u200e[3/5/24, 10:01:02\u202fAM] ", "\u200eThis message was deleted."),
    ],
)
def test_a_chat_has_a_text_for_each_sender(read_file, stamp, notice):
    lines = ["Ann added Bo", "Ann: Note: it is late.\r\nCome home", f"Bo: {notice}", "Bo: No."]
    documents = read_file("a.txt", "\r\n".join(stamp + line for line in lines)).documents
    found = [(document.label, document.text) for document in documents]
    assert found == [("Ann", "Note: it is late.\nCome home"), ("Bo", "No.")]


@pytest.mark.parametrize("suffix", ["txt", "md", "srt", "dat"])
@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("@UTF8\n@Begin\n*PAR:\tI went [/] I went .\n@End", "CHAT"),
        ("1\r\n00:00:01,000 --> 00:00:02,000\r\nI went home.", "subtitles"),
        ("WEBVTT\n\n00:01.000 --> 00:02.000\nI went home.", "subtitles"),
        ("<s>\nI\tPP\tI\nwent\tVVD\tgo\nhome\tNN\thome\n</s>", "vertical"),
        ("I_PPIS1 went_VVD home_RL ._.", "word_TAG"),
        ("The/at dog/nn went/vbd home/nr ./.", "word_TAG"),
    ],
)
def test_annotated_text_is_refused_by_name(read_file, text, name, suffix):
    [rejection] = read_file(f"a.{suffix}", text).rejections
    assert name in rejection.reason
    assert ".txt" not in rejection.reason


def test_tagged_cells_are_refused_too(read_file):
    reading = read_file("a.csv", "id,text\n1,I_PRP went_VBD home_NN\n2,I and/or he/she went.")
    assert [document.id for document in reading.documents] == ["2"]
    assert "word_TAG" in reading.rejections[0].reason


def test_short_lines_in_capitals_are_no_vertical_text(read_file):
    assert read_file("a.txt", "PAY ME NOW\nOR ELSE\nLAST CALL\nSEE YOU").documents


def test_a_gutenberg_book_as_a_web_page(read_file):
    marker = '<div class="pg-boilerplate">*** {} OF THE PROJECT GUTENBERG EBOOK X ***</div>'
    page = f"{marker.format('START')}<h2>CHAPTER I</h2><p>It was late.</p>{marker.format('END')}"
    assert read_file("a.html", page).documents[0].text == "It was late."


def test_a_page_that_nld_wrote_is_no_text(read_file):
    page = '<head><meta name="generator" content="nld_dask 0.2.0"></head><p>It was late.'
    assert "nld wrote" in read_file("why.html", page).rejections[0].reason


@pytest.mark.parametrize("sign", ["&#1;", "&#27;", "&#xFFFE;", "\uffff", "<pre>&#12;</pre>"])
def test_a_control_character_in_a_page_is_dropped(read_file, sign):
    (document,) = read_file("a.html", f"<p>It was {sign} late.</p>").documents
    assert document.text.split() == ["It", "was", "late."]


def test_tags_that_are_never_closed_do_not_cut_a_page_short(read_file):
    lines = [f"This is line {number}." for number in range(400)]
    page = "".join(f"<font size=2>{line}<br>" for line in lines)
    assert read_file("a.html", page).documents[0].text.split("\n") == lines


def test_a_page_that_is_very_deep_is_read_whole_or_refused(read_file):
    reading = read_file("a.html", "<div>It was late." * 3000)
    if reading.documents:  # An older libxml2 has no limit.
        assert reading.documents[0].text.count("late") == 3000
    else:
        assert "nested too deeply" in reading.rejections[0].reason


def test_pages_that_were_joined_are_all_read(read_file):
    page = "<html><head><title>Title</title></head><body><p>{}</p></body></html>\n"
    joined = page.format("It was late.") + page.format("We went home.")
    assert read_file("a.html", joined).documents[0].text == "It was late.\nWe went home."


def test_rtf_with_a_number_missing_is_refused(read_file):
    assert "damaged" in read_file("a.rtf", r"{\rtf1 It was \uc late.}").rejections[0].reason
