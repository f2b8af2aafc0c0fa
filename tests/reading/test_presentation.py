"""A text gives the same tokens in the same sentences, and so the same trees, however it is set."""

import textwrap

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from nld_dask.parser import load_parser, split_sentences, tokenise
from nld_dask.reading.cleaning import clean

SENTENCES = [
    "The council met on Friday, and after a difficult debate it agreed to build the library.",
    "Nobody in the village could remember who had owned the meadow before Mr. Harding came.",
    '"Why should we pay for it?" asked the miller, whose well-known temper was rising.',
    "It was late.",
    "She wrote to Professor Lindgren in London, but the answer did not arrive until November.",
    "The children's teacher thought that the journey was dangerous - and she was right.",
    "They had 250 books, some maps and a remarkable collection of butterflies.",
    "What else could anybody have done in such weather?",
]
BREAKS = "diffi|cult li|brary remem|ber vil|lage Novem|ber dan|gerous remark|able butter|flies"

paragraphs = st.lists(st.sampled_from(SENTENCES), min_size=6, max_size=9).map(" ".join)
texts = st.lists(paragraphs, min_size=2, max_size=4)


def wrapped(paragraph, width, hyphen):
    """Lines filled as a typesetter would, who breaks a word where its first part fits."""
    lines = []
    while paragraph:
        line = textwrap.wrap(paragraph, width, break_long_words=False)[0]
        paragraph = paragraph[len(line) :].lstrip()
        for head, tail in (word.split("|") for word in BREAKS.split() if hyphen):
            if paragraph.startswith(head + tail) and len(f"{line} {head}-") <= width:
                line, paragraph = f"{line} {head}{hyphen}", paragraph[len(head) :]
        lines.append(line)
    return lines


FURNITURE = [
    lambda page: ["", str(page), "", "\fA HISTORY OF THE TOWN", ""],
    lambda page: [f"- {page} -"],
    lambda page: ["", f"Page {page} of 90", "\f"],
    lambda page: ["\f", f"{page}   The Town and Its Library", ""],
    lambda page: ["", "Lee: Building a library", f"[{page}]", ""],
]
REPLIES = [
    "{}\n\nOn Mon, 3 May 2021 at 10:02, Bo Li <bo@example.org>\nwrote:\n> Is it true?\n>\n> Bo\n",
    "> Is it true that they met?\n> I heard so.\n\n{}\n-- \nAnn Lee\nTown Library",
    "From: ann@example.org\nSubject: Re: news\n\n{}\n\nBest wishes,\nAnn\n\n"
    "-----Original Message-----\nFrom: Bo Li\nSent: Monday\n\nIs it true?",
]


@st.composite
def presentations(draw):
    text = draw(texts)
    width = draw(st.integers(24, 100) | st.sampled_from([132, 200, 250]))
    hyphen = draw(st.sampled_from(["", "-", "\u00ad"]))
    lines = [line for paragraph in text for line in [*wrapped(paragraph, width, hyphen), ""]]
    furniture = draw(st.none() | st.sampled_from(FURNITURE))
    if furniture:
        height = draw(st.integers(3, max(3, len(lines) // 2 - 1)))
        pages = [lines[at : at + height] for at in range(0, len(lines), height)]
        lines = [line for at, page in enumerate(pages, 11) for line in [*page, *furniture(at)]]
    shown = draw(st.sampled_from(["\n", "\r\n", "\n\n", "\r\r\n"])).join(lines)
    reply = "{}" if furniture else draw(st.sampled_from(["{}", *REPLIES]))
    return "\n".join(text), reply.format(shown), "book" if reply == "{}" else "mail"


def sentences(text, kind="book"):
    return [tokenise(sentence) for sentence in split_sentences(clean(text, kind=kind))]


@settings(max_examples=100, derandomize=True, deadline=None, phases=[Phase.generate])
@given(presentations())
def test_wraps_hyphens_pages_spacing_and_replies_leave_no_trace(forms):
    plain, presented, kind = forms
    assert sentences(presented, kind) == sentences(plain)


def test_double_spaced_capitals():
    text = " ".join(SENTENCES).upper()
    assert sentences("\n\n".join(wrapped(text, 72, ""))) == sentences(text)


def test_a_placeholder_is_parsed_as_one_proper_noun():
    trees = load_parser().parse(sentences("[Name] met <PERSON> in {CITY}. I like @CAPS1's dog."))
    assert "".join(trees).count("(NNP Anon)") == 4


ROMAN = ["i", "ii", "iii", "iv", "v", "vi"]


@pytest.mark.parametrize(
    "page",
    [
        lambda at, text: f"{['J. Lee', 'Building a library'][at % 2]}      {at + 40}\n\n{text}\n\n",
        lambda at, text: f"the new library   {at + 1}\n\n{text}\n\f",
        lambda at, text: f"{text}\n\n{ROMAN[at]}\n\f",
        lambda at, text: f"{ROMAN[at + 1]}   PREFACE\n\n{text}\n\n",
        lambda at, text: f"--- Page {at + 1} ---\n{text}\n",
        lambda at, text: f"{text}\n\n© 2024 Example Press. All rights reserved.\n{at + 1}\n\f",
        lambda at, text: f"{text}\n\nhttps://example.org/essay   {at + 1}/4\n\f",
        lambda at, text: (
            f"{text}\n\nThis copy was downloaded on Tuesday, 4 June 2024 by a reader\n"
            "All use of it is subject to https://example.org/terms\n\f"
        ),
    ],
)
def test_heads_and_feet_that_are_no_titles(page):
    lines = wrapped(" ".join(SENTENCES), 55, "")
    pages = ["\n".join(lines[at : at + 3]) for at in range(0, len(lines), 3)]
    assert sentences("".join(map(page, range(9), pages))) == sentences(" ".join(SENTENCES))


def test_a_sentence_that_opens_two_pages_is_no_running_head():
    text = [" ".join(SENTENCES[:4]), " ".join([SENTENCES[0], *SENTENCES[4:]])]
    pages = ["\n".join(wrapped(it, 60, "")) + f"\n\n{at}\n\f" for at, it in enumerate(text, 1)]
    assert sentences("".join(pages)) == sentences("\n".join(text))


def test_a_speech_that_ends_a_line_runs_on_to_its_speaker():
    assert len(sentences('It was late.\n"Why should we pay?"\nasked the miller.')) == 2


@pytest.mark.parametrize("hyphen", ["-", "‐", "¬", "\u00ad"])
@pytest.mark.parametrize(
    ("elsewhere", "word"),
    [
        ("“to‐day”", "to-day"),
        ("to-day-or-never", "to-day"),
        ("today", "today"),
    ],
)
def test_an_old_spelling_keeps_its_hyphen_at_a_line_end(hyphen, elsewhere, word):
    assert clean(f"We said {elsewhere}, and so we go to{hyphen}\nday.").endswith(f" {word}.")


def test_a_compound_beyond_ascii_keeps_its_hyphen():
    assert clean("Le café-théâtre est un café-\nthéâtre.").count("café-théâtre") == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I met *FIRST_NAME* in __CITY__ at $AGE$.", "I met Anon in Anon at Anon."),
        ("I met PERSON_2, (NAME) and @Person1.", "I met Anon, Anon and Anon."),
        ("I met ████ ██ at [name of school], ⟨name⟩.", "I met Anon at Anon, Anon."),
        (
            "It is *VERY* good (NASA) and my NAME is Bo.",
            "It is VERY good (NASA) and my NAME is Bo.",
        ),
        ("It is [inaudible] true.<sup>2</sup> Yes.⁽³⁾ No.", "It is true. Yes. No."),
        ("It is [b]good[/b] <mark>caf&eacute;</mark>.", "It is good café."),
        ("Use a[1] for two reasons(1) speed and (2) size.", None),
        ("What mark did I get?\nC\nThe score was low.\n3/4\nI was sad.", None),
    ],
)
def test_marks_and_their_lookalikes(text, expected):
    assert clean(text) == (expected or text)


@pytest.mark.parametrize(
    ("marker", "gap"), [("*** {} ***", " "), ("\u00a0--- {} ---", "\n\n"), ("\\*\\* {}", "\n\n")]
)
def test_gutenbergs_markers_with_other_ornaments_or_no_line_ends(marker, gap):
    start, end = (
        marker.format(f"{it} OF THE PROJECT GUTENBERG EBOOK X") for it in ("START", "END")
    )
    text = " ".join(SENTENCES)
    assert clean(gap.join([SENTENCES[0], start, text, end, SENTENCES[1]])) == clean(text)


def test_a_name_that_opens_two_pages_is_no_running_head():
    page = "She wrote to\n\fProfessor Lindgren in\nLondon, but no answer came.\n"
    assert clean(page * 2, kind="book").count("Lindgren") == 2
