"""A corpus gets the clean-up of its kind, and an essay keeps every word."""

import csv
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nld_dask.parser import split_sentences
from nld_dask.reading.cleaning import clean

PLAIN = "We went to the lake, and it rained."
REPLY = f"{PLAIN}\n\n-----Original Message-----\nFrom: Bo\n\nWhere were you?"
TYPED = [
    *(
        "From: ann@example.org",
        "To: Bo",
        "Subject: Hello",
        "Sent from my iPhone",
        "-- ",
        "> I agree",
    ),
    *(
        "Chapter 2",
        "Part One",
        "XXX",
        "Best wishes,",
        "ANN LEE",
        "[1] See Lee.",
        "```",
        "[BBC]",
        "",
    ),
    *("1984", "Day 1", "| a | b |", "-----Original Message-----", PLAIN),
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(TYPED), max_size=12).map("\n".join))
def test_an_essay_keeps_every_word(text):
    assert re.findall(r"\w+", clean(text)) == re.findall(r"\w+", text)


@pytest.fixture(params=["files", "table"])
def cleaned(request, write, read):
    def cleaned(texts, **options):
        table = io.StringIO()
        csv.writer(table).writerows([["text"], *([text] for text in texts)])
        files = {f"{at:02}.txt": text for at, text in enumerate(texts)}
        folder = write(files if request.param == "files" else {"a.csv": table.getvalue()})
        return [document.text for document in read(folder, **options).documents]

    return cleaned


def test_one_text_like_a_message_makes_no_mailbox(cleaned):
    assert cleaned([REPLY, PLAIN, PLAIN])[0].endswith("Where were you?")


def test_many_replies_show_a_corpus_to_be_mail(cleaned):
    assert cleaned([REPLY, REPLY, f"{PLAIN}\n> Why?", PLAIN]) == [PLAIN] * 4


def test_a_line_that_introduces_a_quotation_shows_mail(cleaned):
    assert cleaned([f"Bo wrote:\n> Where were you?\n\n{PLAIN}"]) == [PLAIN]


def test_a_stated_kind_overrules_the_texts(cleaned):
    assert cleaned([REPLY, PLAIN, PLAIN], kind="mail") == [PLAIN] * 3
    assert cleaned([REPLY, REPLY, REPLY], kind="essay")[0].endswith("Where were you?")


@pytest.mark.parametrize(("paragraphs", "first"), [(10, "Chapter 1"), (2000, PLAIN)])
def test_long_texts_are_books(cleaned, paragraphs, first):
    assert cleaned(["Chapter 1" + f"\n\n{PLAIN}" * paragraphs] * 2)[0].startswith(first)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        *(
            (f"We use {name} for it.", 1)
            for name in ("os.path", "Numeric.array", "a.tar.gz", "MA.Sum(x)")
        ),
        *((f"It was {words} left.", 2) for words in ("bad.so we", "rubbish.people", "late.Ann")),
    ],
)
def test_a_stop_with_no_space_after_it(text, count):
    assert len(split_sentences(text)) == count
