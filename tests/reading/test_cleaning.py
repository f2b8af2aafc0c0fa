import re
import textwrap
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nld_dask.reading.cleaning import Removed, clean

PARAGRAPHS = [
    "Dear Sir,",
    "I am writing about the show that I saw last week, which was not at all what your notice had "
    "promised. It began late. The actor whom I had come to see was ill, and nobody told us so "
    "until the curtain rose.",
    "I would therefore like my money back, and I hope to hear from you before the end of the "
    "month, when I leave.",
    "Yours faithfully",
]


@pytest.mark.parametrize("width", [40, 60, 72, 80, 100, 10_000])
@pytest.mark.parametrize("gap", ["\n\n", "\n \n\n"])
def test_hard_wraps_leave_no_trace(width, gap):
    text = gap.join(textwrap.fill(paragraph, width) for paragraph in PARAGRAPHS)
    assert clean(text).split("\n") == PARAGRAPHS


@pytest.mark.parametrize("width", [60, 72, 10_000])
def test_paragraphs_need_no_blank_line(width):
    text = "\n".join(textwrap.fill(text, width, initial_indent="  ") for text in PARAGRAPHS)
    assert clean(text).split("\n") == PARAGRAPHS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("an exam-\nple of a well-\nknown kind", "an example of a well-known kind"),
        (
            "a dan\u00ad\ngerous, diﬃ‐ \n cult, nar¬\nrow road",
            "a dangerous, difficult, narrow road",
        ),
        ("not to-\nday, he said to-day", "not to-day, he said to-day"),
        ("it is becou-\nse of my brother-in-\nlaw", "it is becouse of my brother-in-law"),
        ("behind the win-\ndow-curtain", "behind the window-curtain"),
        ("an anti-\nAmerican mood in 1914-\n18", "an anti-American mood in 1914-18"),
        ("pre-\nand post-war, a thous-\nand", "pre- and post-war, a thousand"),
        ("A DIFFI-\nCULT ROAD", "A DIFFICULT ROAD"),
        ("a diffi-\n\ncult road", "a difficult road"),
        ("a diffi- cult road, and then- well", "a difficult road, and then- well"),
    ],
)
def test_words_broken_at_a_line_end(text, expected):
    assert clean(text) == expected


@pytest.mark.parametrize(
    "edition",
    [
        """"I don't know," said the boys' aunt--"ask 'em for the 'red' one." """,
        """'I don't know,' said the boys' aunt - 'ask 'em for the "red" one.' """,
        "“I don’t know,” said the boys’ aunt—“ask ’em for the ‘red’ one.”",
        "‘I don’t know,’ said the boys’ aunt – ‘ask ’em for the “red” one.’",
        "``I don´t know,'' said the boys' aunt --- ``ask 'em for the `red' one.''",
        "« I don`t know, » said the boys' aunt — „ask 'em for the 'red' one.“",
    ],
)
def test_quote_and_dash_style_tells_nothing(edition):
    assert clean(edition) == """"I don't know," said the boys' aunt—"ask 'em for the "red" one.\""""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("'Tis the girls' turn, o' course, in the '90s.", None),
        ("He was goin' to the James' house.", None),
        ("A well-known 5-3 win at -4 degrees, in snake_case.", None),
        ("'The boys' hats are gone,' he said.", '"The boys\' hats are gone," he said.'),
        ("'He wants to 'prentis him,' I said.", '"He wants to \'prentis him," I said.'),
        ("'A speech that runs on.", '"A speech that runs on.'),
        ("'I was--' he began.", '"I was—" he began.'),
        ("Well… _very_ ﬁne，ok . . .", "Well... very fine, ok..."),
        ("cafe\u0301\u00a0au\u200b lait\x1b[0m", "café au lait"),
        ("<p>It&#39;s <b>so</b>.</p><p>If a<b and c>d.</p>", "It's so.\nIf a<b and c>d."),
        ("<ICLE-FR-UCL-0027.2>\nAs he wrote <R> once.", "As he wrote once."),
        ("One.\n\n* * *\n\n[Illustration: A dog]\n\nTwo [sic].", "One.\nTwo [sic]."),
        ("As he says <* and <R, it is so <R>.", "As he says and, it is so."),
        ("The beſt of theſe woꝛds is 𝐛𝐨𝐥𝐝.", "The best of these words is bold."),
        ("I don ' t know, she didn' t, and I' m off.", "I don't know, she didn't, and I'm off."),
        ("'We saw James' hat fall.\n\n'Yes.'", '"We saw James\' hat fall.\n"Yes."'),
        ("'Hard Times' is a novel.\n\n'Yes.'", '"Hard Times" is a novel.\n"Yes."'),
        (
            "It fell[1] in May.[2, 3] So[a] he¹ says.² It rose.* Yes.",
            "It fell in May. So he¹ says. It rose. Yes.",
        ),
        ("It fell in autumn.12 Then it rose.", "It fell in autumn. Then it rose."),
        ("It fell.[1]\n\nIt rose.\n\n[1] See Lee,\npage 4.", "It fell.\nIt rose."),
        ("It is true.¹ Yes.†\n\nNotes\n\n¹ Smith, p. 4.\n† See below.", "It is true. Yes."),
        ("It has 5 m², an A* and 2 * 3 * 4 rooms, see fig.2 Below.", None),
        ("[He] left [the town] at 5 @ home, a@B1.org.", None),
        (
            "[First Name], {CITY_2}, <name>, @LOCATION1's, [REDACTED]",
            "Anon, Anon, Anon, Anon's, Anon",
        ),
        (
            "A *very* ***good*** __day__, ~~not~~ ![x](a.png) <https://a.org>",
            "A very good day, not https://a.org",
        ),
        ("## Plan ##\n- buy\n- see [the\nplan](http://a.org/x_(y))", "Plan\nbuy\nsee the plan"),
        (
            "It ended.\n\nChapter Twenty-Two\n\nThe Old Mill\n\nIt began.\n\nXII.\n\nNo.",
            "It ended.\nIt began.\nNo.",
        ),
        ("Chapter 2 is the best.\nPart two: I liked it.\nBook one now!", None),
        (
            "Dear Sir,\n\ni am writing to you about the course\n\nthank you",
            "Dear Sir,\ni am writing to you about the course\nthank you",
        ),
    ],
)
def test_details(text, expected):
    assert clean(text, kind="book") == (expected or text)


@given(st.text(" \n\t'\"-—‘’«»_.,aAsé\u0301[]()"))
def test_no_letter_is_lost_and_no_line_is_blank(text):
    cleaned = clean(text)

    def letters(text):
        return re.findall("[aAse]", unicodedata.normalize("NFD", text))

    assert letters(cleaned) == letters(text)
    assert all(line and line == line.strip() for line in cleaned.splitlines())


BOOK = """The Project Gutenberg EBook of The Mill, by Ann Author

*** START OF THIS PROJECT GUTENBERG EBOOK THE MILL ***

Produced by A. Volunteer.

THE MILL

by Ann Author

To my dear mother.

CONTENTS

   I. The Wheel Turns
  II. In which it stops.

Chapter I.

The Wheel Turns

     Round and round it goes,
     And no one knows.
     --Old Song.

It was late.

The mill [a building for grinding] stood by the river, and had stood there for
so long that _nobody_ in the village could say who had built it, or why it faced
north.[1]

[Footnote 1: It did not.

So says the editor.]

"NO!"

   *Transcriber's note. A page is missing here.

THE END

End of the Project Gutenberg EBook of The Mill, by Ann Author

*** END OF THIS PROJECT GUTENBERG EBOOK THE MILL ***

The licence follows.
"""


def test_only_the_authors_prose_is_left_of_a_gutenberg_file():
    assert clean(BOOK).split("\n") == [
        "It was late.",
        "The mill stood by the river, and had stood there for so long that nobody in the village "
        "could say who had built it, or why it faced north.",
        '"NO!"',
    ]


@pytest.mark.parametrize(
    "start",
    [
        "***START OF THE PROJECT GUTENBERG EBOOK THE MILL***",
        "  * * * Start of the Project Gutenberg eBook The Mill * * *",
        "*** START OF THIS PROJECT GUTENBERG EBOOK THE MILL, OR\nWhat came of it. ***",
        "*** START OF THE  PROJECT\nGUTENBERG EBOOK M*LL ***",
        "*** START OF THE COPYRIGHTED PROJECT GUTENBERG EBOOK THE MILL",
        "*END THE SMALL PRINT! FOR PUBLIC DOMAIN ETEXTS*Ver.04.29.93*END*",
    ],
)
@pytest.mark.parametrize(
    "end", ["***END OF THE PROJECT GUTENBERG EBOOK***", "\t  The End of Project Gutenberg's Mill"]
)
def test_gutenbergs_markers_in_any_layout(start, end):
    assert clean(f"You may copy it.\n\n{start}\n\nIt was late.\n\n{end}\n\nGive.") == "It was late."


@pytest.mark.parametrize("ending", ["\n\n", "\r\r\n"])
def test_a_double_spaced_gutenberg_file(ending):
    assert clean(BOOK.replace("\n", ending)) == clean(BOOK)


@pytest.mark.parametrize(
    "between",
    [
        "\n\n12 THE TOWN\n\n",
        "\n\fThe Town 13\n",
        "\n12\n",
        "\n\nxiv\n\n",
        "\n\n[Page 12]\n\n",
        "\n\n",
    ],
)
def test_one_page_break(between):
    first, second = "The council agreed that the new library should be built near the", "river."
    assert clean(first + between + second, kind="book") == f"{first} {second}"


def test_what_was_removed_is_counted_by_kind():
    removed = Removed()
    text = "Chapter 2\n\nI saw[1] [a mill](http://a.org) and [Name].\n\n- 7 -\n\nYes."
    clean(text, removed, "book")
    expected = {"pages": 1, "headings": 2, "notes": 1, "markup": 3, "placeholders": 1}
    assert dict(removed.totals()) == expected


def test_lines_that_are_cut_at_their_last_column():
    text = "We all think that this school has not achieved what it said that it would do for us."
    assert clean(f"{text[:43]}\n{text[43:]}") == text


def test_one_full_line_shows_double_spacing():
    lines = [
        "The road ran down to the river, and there the miller kept a boat",
        "which nobody used.",
    ]
    text = "\n\n".join(["*** START OF THE PROJECT GUTENBERG EBOOK X ***", "", *lines])
    assert clean(text) == " ".join(lines)


def test_an_essay_about_gutenberg_is_left_whole():
    text = "MY HOBBY\nI read books [mostly novels] from Project Gutenberg."
    assert clean(text) == text


@pytest.mark.parametrize("name", ["Dickens_Oliver-Twist", "Hardy_Jude-the-Obscure"])
def test_real_editions(shared, read, name):
    text = read(shared / "novels" / f"{name}.txt").documents[0].text
    assert not re.search(r"Gutenberg|Dickens|Thomas Hardy|CHAPTER|CONTENTS|_|--|\[", text)
    assert text.count('," said') > 150
    assert ",' said" not in text
    assert text.count("don't") > 100


@pytest.mark.parametrize("sign", "-_=")
def test_a_very_long_rule_between_paragraphs_is_dropped(sign):
    assert clean(f"It rained.\n\n{sign * 200_000}\n\nWe left.\n") == "It rained.\nWe left."
