"""Inputs of the kinds in public bug reports, as `../shared/data/reported` has them."""

import numpy as np
import pytest

from nld_dask.parser import split_sentences, tokenise
from nld_dask.syntax.measures.dialogue import VOICES, voices

COUNCIL = (
    "The council met on Friday and after a long debate it agreed that the new library should be "
    "built near the river , where an old mill once stood ."
)
ROAD = (
    "The road ran down to the river , and there the miller kept a boat which nobody had used for "
    "many years , since the bridge was built ."
)
EXPECTED = {
    "blank-line-in-sentence.txt": [COUNCIL],
    "gutenberg-double-spaced.txt": [ROAD, "He went home ."],
    "line-end-hyphen.txt": ["It was a difficult road and a dangerous one ."],
    "page-header.txt": [COUNCIL],
    "markdown.md": ["My trip", "I really liked the museum ."],
    "placeholders.txt": ["My friend Anon lives in Anon with Anon ."],
    "inline-list.txt": ["I have two reasons : 1 . it is cheap and 2 . it is near ."],
    "emoji-after-stop.txt": [
        "We won ! 🎉",
        "Then we went home .",
        "I was sad :(",
        "My dog came too 👍🏽",
    ],
    "open-quote-possessive.txt": ["\" We walked and the boys ' feet hurt .", '" Then we slept . "'],
    "spaced-apostrophe.txt": ["She did n't call ."],
    "docx-vanish-off.docx": ["We saw the lake at noon ."],
    "tei-stage.xml": ["I will not go with you ."],
    "tei-tokenised-quotes.xml": ['" Come here , " she said .'],
}
FERRY = "The ferry leaves at six, so we had better pack tonight."
LIBRARY = "Nobody told me that the library would be shut."
LADDER = "I have left the ladder by the shed."
THREE_SENDERS = {
    f"{name}@example.org": [text]
    for name, text in zip(("one", "two", "three"), (FERRY, LIBRARY, LADDER), strict=True)
}
BY_LABEL = {
    "write-an-email.csv": {
        "French": [
            "Part 2",
            "To: friend@example.org",
            "From: Me",
            "Subject: My holiday",
            FERRY,
            LIBRARY,
        ],
        "German": [LIBRARY, "It was a pity", "We went home"],
        "Greek": ["I heard it on the radio [BBC] last week.", LADDER],
    },
    "words-after-thanks.eml": {
        "one@example.org": [
            FERRY,
            "Thanks,",
            "I will not forget what you did",
            "You will hear from me",
        ]
    },
    "bare-separator.mbox": THREE_SENDERS,
    "list-rewrites-senders.mbox": THREE_SENDERS,
    "list-footer.eml": {"one@example.org": [FERRY]},
    "scrubbed-attachment.eml": {"one@example.org": [FERRY]},
    "windows-874.eml": {"one@example.org": ["สวัสดีครับ นี่คือจดหมาย"]},
    "dots-in-words.txt": {
        None: [
            "I saved it as draft.docx and sent it.",
            "She uses Node.js at work.",
            "We read v.2.1 of the guide.",
        ]
    },
    "other-placeholders.txt": {None: ["My friend Anon goes to Anon.", "He said and left."]},
    "tei-word-broken.xml": {None: ["We have corresponded for years."]},
    "tei-readings.xml": {None: ["He went to see William."]},
    "tei-second-hand.xml": {None: [FERRY, LIBRARY]},
    "WhatsApp Chat.txt": {"One": [FERRY], "Two": [LIBRARY, LADDER]},
}


@pytest.fixture
def reported(shared):
    return shared / "reported"


@pytest.mark.parametrize("name", EXPECTED)
def test_sentences_and_tokens(reported, read, name):
    [document] = read(reported / name).documents
    assert [" ".join(tokenise(it)) for it in split_sentences(document.text)] == EXPECTED[name]


@pytest.mark.parametrize(
    ("name", "voice"),
    [("open-quote-possessive.txt", "dialogue"), ("tei-tokenised-quotes.xml", "mixed")],
)
def test_voices(reported, read, name, voice):
    sentences = split_sentences(read(reported / name).documents[0].text)
    assert {VOICES[at] for at in voices(sentences, np.array([0, len(sentences)]))} == {voice}


def test_mac_roman_is_named_as_garbled(reported, check):
    [note] = [it for it in check(reported / "mac-roman.csv").findings if it.kind == "garbled"]
    assert "UTF-8" in note.message


def test_an_identifier_makes_no_second_author(reported, check):
    assert check(reported / "tei-author-idno").labels == ["Ann Writer"]


def test_qualtrics_header_rows(reported, check):
    review = check(reported / "qualtrics-header-rows.csv", text_column="Q2", label_column="Q1")
    assert (len(review.table), len(review.labels)) == (10, 2)
    assert "2 more header rows" in review.render()


@pytest.mark.parametrize("name", BY_LABEL)
def test_each_writers_sentences(reported, read, name):
    documents = read(reported / "more" / name).documents
    found = {text.label: [*map(str.strip, split_sentences(text.text))] for text in documents}
    assert found == BY_LABEL[name]


def test_a_text_in_styled_runs(reported, read):
    documents = read(reported / "more/nested-text.json").documents
    assert [document.text for document in documents] == [FERRY, LIBRARY]
