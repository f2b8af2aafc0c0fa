import csv
import random
from pathlib import Path

import pytest

from nld_dask import SAMPLE
from nld_dask.reading.offsets import sentence_offsets


def test_sentences_are_found_among_what_cleaning_changed():
    given = (
        "The Title\r\n\r\nCHAPTER I\r\n\r\n“The ﬁrst thing,” said she, “is to be-\r\ngin at once.”"
        "  Yes.\r\n\r\n12\r\n\r\nCHAPTER II\r\n\r\nSome-\r\nbody <i>did</i> &amp; it was caf\u00e9"
        " au lait!) The end of the licence."
    )
    sentences = [
        '"The first thing," said she, "is to begin at once." ',
        "Yes.\n",
        "Somebody did & it was cafe au lait!)",
    ]
    ends = ["“The ﬁ", "Yes.", "Some-", " The end"]
    assert sentence_offsets(sentences, given).tolist() == [given.index(it) for it in ends]


@pytest.mark.parametrize("seed", range(5))
def test_any_insertions_between_sentences_and_any_repeats(seed):
    with Path(SAMPLE).open(encoding="utf-8") as file:
        text = " ".join(row["text"] for row in csv.DictReader(file))
    generator = random.Random(seed)
    pool = [f"{it.strip()}. " for it in text.split(".") if it.strip()[:1].isalpha()]
    sentences, given, starts = generator.choices(pool, k=300), "A header. ", []
    for sentence in sentences:
        given += generator.choice(["", "", "\n\n[Page 12]\n\n", "CHAPTER\n"])
        starts.append(len(given))
        given += sentence.replace(" ", generator.choice([" ", "\r\n", "  "]))
    assert sentence_offsets(sentences, given)[:-1].tolist() == starts
    assert sentence_offsets(sentences[:100], given)[:-1].tolist() == starts[:100]


def test_texts_with_nothing_in_common_still_get_rising_offsets():
    for given in ("", "***", "other words altogether"):
        offsets = sentence_offsets(["One two. ", "... ", "Three."], given).tolist()
        assert offsets == sorted(offsets)
        assert offsets[-1] <= len(given)
