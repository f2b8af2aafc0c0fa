import pytest
from hypothesis import given
from hypothesis import strategies as st

from nld_dask.parser import split_sentences, tokenise
from nld_dask.parser.encoding import MAX_WORDS
from nld_dask.parser.plain import plain_sentences
from nld_dask.parser.spacy_models import passages_of

PIECES = [*"\"'.,;!?()—-_ \n", " ", " ", "He", "said", "Mr", "I", "n't", "etc", "3", "www.", "é"]
MESSY = st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.text(max_size=40)


@pytest.mark.parametrize(
    ("sentence", "tokens"),
    [
        ("I can't, won't and cannot.", "I ca n't , wo n't and can not ."),
        ("John's and the boys' well-known dog", "John 's and the boys ' well-known dog"),
        ("DON'T SHOUT, IT'S MR. LI", "DO N'T SHOUT , IT 'S MR. LI"),
        ("It’s five o’clock", "It ’s five o’clock"),
        ("apples,pears(and figs)", "apples , pears ( and figs )"),
        ("$1,200.50 or 5% at 10:30 p.m.", "$ 1,200.50 or 5 % at 10:30 p.m."),
        ("the U.S.'s law, e.g. No. 5", "the U.S. 's law , e.g. No. 5"),
        ("I said no.", "I said no ."),
        ("'Tis so—let 'em go...", "'T is so — let 'em go ..."),
        ("'Go,' said he", "' Go , ' said he"),
        ("see http://a.org/b?c=1, or li@b.co.uk.", "see http://a.org/b?c=1 , or li@b.co.uk ."),
        ("i dont no becouse!!!", "i dont no becouse !!!"),
        ("so 👍🏽👨\u200d👩\u200d👧🇫🇷 ❤\ufe0f :-))", "so 👍🏽 👨\u200d👩\u200d👧 🇫🇷 ❤\ufe0f :-))"),
        ("cafe\u0301 and/or AT&T", "cafe\u0301 and/or AT&T"),
    ],
)
def test_tokens(sentence, tokens):
    assert tokenise(sentence) == tokens.split(" ")


@given(MESSY)
def test_tokens_keep_every_character(text):
    tokens = tokenise(text)
    assert all(tokens)
    assert "".join(tokens) == "".join(text.split())


@pytest.mark.parametrize(
    "marked",
    [
        "I went home.|Then I slept.|it was late",
        "i went home . |then i slept ? |yes",
        "I WENT HOME. |MR. LI CAME. |I SAID NO. |HE LEFT.",
        "He loves me. |Mary was ill. |So was I. |Tom came.",
        "Dr. J. K. Li of the U.S. Army came at 5 p.m. |He left at 6 p.m. on foot.",
        "Pens, ink, etc. are here. |We sell pens, etc. |They do not.",
        '"Why?" said he. |"It is late. |I must go!" |She left.',
        "'Why?' Mrs. Lee asked. |'I can't stay.' |He said nothing.",
        '"WHY?" SAID HE. |"GO!"',
        'He said "go."|Then he left.',
        'He left.|"Go," she said.',
        '" Go . " |He left .',
        "Oh! how nice it is! |it was a very good day! |we went home",
        "It was over.—|But he stayed.",
        "It cost 3.50 (really! I asked.) and more. |(He paid.) |Good.",
        "Well... maybe not... |Mary knew.",
        "Mrs. B. was out, and so was Mr. E., her son. |We had plan B. |It failed.",
        "1. Buy milk. |2. Go to www.shop.com. |Pay.",
        "I have two aims: 1. to rest and 2. to read. |That is all.",
        "I left because 1. it was late, 2. it rained and 3. nobody came.",
        "Two things matter: 1. Food is dear. |2. Rents are high.",
        "We need: i. a map and ii. a car.",
        "Good 😀 |Really good.",
        "Bring these: a) a pen, b) some paper.",
        "1) Wash the rice |2) Boil the water |3) Wait",
        "a. Tea for two |b. Cake for one",
        "• 4. Turn left |• 5. Walk on",
        "I was in room 1. |He was in room 2. |We never met.",
        "The score was 1. |it was bad",
        "We won! 🎉🎉 |Then we ate. 😋 |it was late",
        "I lost :( |My friend won 👍🏽 |I cried.",
        "I ❤️ Paris in May :) and Rome.",
        "We saw Oklahoma! at the Globe.",
        "It was by Ann I. Moss. |So thought Tom and I. |Ann did not.",
        "He lives at N°. 12 in our street.",
        "It was . . . well . . . I forget. . . . |Nobody knew.",
        "Dear Sir,\n|I write to Mr.\n\n|Yours",
        "  Indented. |Text.  ",
    ],
)
def test_sentences(marked):
    assert split_sentences(marked.replace("|", "")) == marked.split("|")


@given(MESSY)
def test_sentences_cover_the_text_and_each_has_a_token(text):
    sentences = split_sentences(text)
    assert "".join(sentences) == (text if text.strip() else "")
    assert all(tokenise(sentence) for sentence in sentences)


def test_an_over_long_sentence_is_cut_at_its_strongest_punctuation():
    first, second = "we walked far, " * 12 + "we sat; ", "we ate bread, " * 20 + "we slept."
    assert split_sentences(first + second) == [first, second]


@pytest.mark.parametrize("unit", ["word ", "don't ", "(", "a.", ". ", '"', "a@", "etc. ", "x-"])
def test_text_with_no_boundary_comes_in_bounded_parts(unit):
    sentences = split_sentences(unit * 3000)
    assert "".join(sentences) == unit * 3000
    assert max(len(tokenise(sentence)) for sentence in sentences) <= MAX_WORDS


@pytest.mark.parametrize(
    "text", ["これは文です。" * 9000, "猫" * 30_000, "𠮷" * 3998 + "。" + "𠮷" * 9000], ids=len
)
def test_japanese_passages_fit_its_tokenizer(text):
    passages = list(passages_of(text, "ja"))
    assert max(len(passage.encode()) for passage in passages) <= 49_149
    assert "".join(passages).strip() == text


def test_a_long_run_of_signs_reaches_spacy_in_short_parts():
    [passage] = passages_of("Nein" + "!" * 120, "de")
    assert passage.split() == ["Nein" + "!" * 50, "!" * 50, "!" * 20]


@pytest.mark.parametrize("stop", [".", "!", "。"])
def test_a_very_long_run_of_stops_leaves_the_next_sentence_apart(stop):
    first = f"No{stop * 200_000}x{stop * 3} "
    assert "".join(plain_sentences(first + "Vale.", "es")[:-1]) == first


def test_a_very_long_run_of_emoji_loses_no_text():
    text = "So good" + "😀" * 20_000 + " and more"
    assert "".join(split_sentences(text)) == text
