import re
import textwrap
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nld_dask.corpus.cleaning import clean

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


def test_a_hyphen_at_a_line_end_goes_only_from_a_known_word():
    text = "An example, and another exam-\nple of a well-\nknown kind."
    assert clean(text) == "An example, and another example of a well-known kind."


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
    ],
)
def test_details(text, expected):
    assert clean(text) == (expected or text)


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
