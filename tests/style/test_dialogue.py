import numpy as np
import pytest

from nld_dask.syntax.measures.dialogue import VOICES, voices


def initials(*documents):
    """The voices of documents whose sentences are separated by bars."""
    sentences = [document.split("|") for document in documents]
    starts = np.cumsum([0, *map(len, sentences)])
    found = voices([sentence for document in sentences for sentence in document], starts)
    return "".join(VOICES[voice][0] for voice in found)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('She left. |"Wait!" |"No," she said.', "ndm"),
        ('"Stay. |It is late. |Sit down." |He sat.', "dddn"),
        ('"Stay," he said. |"It is late. |Sit."', "mdd"),
        ('"It goes on.\n|"And on."\n|He stopped.', "ddn"),
        ('"Never closed.\n|He stopped. |So did she.', "dnn"),
        ('He said—"Go. |Now"—and went. |She stayed.', "mmn"),
        ('"—and so on. |That is all." |She nodded.', "ddn"),
        ('"Go. |" She went.', "dn"),
        ("“Stay. |Éh.” |It’s late—very late…", "ddn"),
        ("`` Stay . |Sit . '' |He did n't .", "ddn"),
        ('" Stay . |Sit . " |He sat .', "ddn"),
        ('He wanted a nail. |A 5" nail. |He got one.', "nnn"),
        ('It is late. |Sit down." |He sat.', "ddn"),
        ('He sat.\n|A stray mark." |He rose.', "nnn"),
        ("...| ", "nn"),
    ],
)
def test_voices(text, expected):
    assert initials(text) == expected


def test_a_quotation_ends_with_its_document():
    assert initials('"Never closed. ', "He sat.") == "dn"


@pytest.mark.parametrize(
    ("opening", "ending", "expected"),
    [
        ('"Stray. ', "He sat.", "d" + "n" * 21),
        ('"Stray. ', "He sat.\n|She rose.", "d" + "n" * 22),
        ('"Stray. ', '"Go," he said.', "d" + "n" * 20 + "m"),
        ("He sat. ", 'Stray."', "n" * 22),
        ('"Listen. ', 'That is all."', "d" * 22),
        ('"Listen. ', 'And so.\n|"That is all."', "d" * 23),
    ],
)
def test_a_stray_mark_does_not_turn_a_long_passage_into_dialogue(opening, ending, expected):
    assert initials("|".join([opening, *["It went on. "] * 20, ending])) == expected
