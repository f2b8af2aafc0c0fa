"""Regular expressions. The expected words are those that Java 17's `Pattern` finds."""

import pytest

from nld_dask.base.errors import NldError
from nld_dask.syntax.trees import from_brackets, read_treebank
from nld_dask.syntax.tregex import Pattern

WORDS = "a b e B é É ss ß 1 ٣ $ - . ] — 😀 aB".split()  # noqa: SIM905
TAGGED = "( (S (NP-SBJ (NNP LOC)) (VP (VBD left) (NP-TMP (NN half-term)) (NP (-NONE- *)))) )"


def matched(expression):
    forest = from_brackets([f"(TAG {word})" for word in WORDS])
    return " ".join(WORDS[at] for at in Pattern(f"TAG < /^(?:{expression})$/").matches(forest))


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        (r"\p{Punct}", "$ - . ]"),
        (r"(?U)\p{Punct}", "- . ] —"),
        (r"\p{IsPunctuation}", "- . ] —"),
        (r"[\p{Lower}\d]", "a b e 1"),
        (r"\p{javaUpperCase}", "B É"),
        (r"[\p{L}&&\P{Alpha}]", "é É ß"),
        ("[a-z&&[^aeiou]]", "b"),
        ("[a[b[1]]]", "a b 1"),
        ("[$--]", "$ -"),
        ("[]a]", "a ]"),
        (r"\Q.\E|\x{1F600}|\0141", "a . 😀"),
        (r"\uD83D\uDE00", "😀"),
        (r"(?<x>s)\k<x>", "ss"),
        ("a(?i)b", "aB"),
        ("((?i)A)b", ""),
        ("(?iu)SS", "ss"),
        ("(?x) [a b] B", "aB"),
    ],
)
def test_an_expression_means_what_it_does_in_java(expression, words):
    assert matched(expression) == words


def test_word_characters_and_case_cover_unicode():
    assert matched(r"(?i)É") == "é É"
    assert matched(r"\W") == "$ - . ] — 😀"


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("[[:alpha:]]", "Java has no classes"),
        ("[a&&]", "both sides"),
        ("((a{1000}){1000}){1000}", "too large"),
        ("(?x)((a{100}) {100}) {100}", "too large"),
        ("a{99999999}", "too large"),
        ("(" * 30 + "a" + ")+" * 30, "too large"),
        ("(?R)", "may not call"),
    ],
)
def test_an_ambiguous_or_explosive_expression_is_refused(expression, reason):
    with pytest.raises(NldError, match=reason):
        matched(expression)


@pytest.mark.parametrize(
    "text", ["/SBJ/", "NP !< /-TMP$/", "/^NP-/", "S < NP-SBJ|VP", "NP < -NONE-", "/NONE/"]
)
def test_a_pattern_that_needs_dropped_function_tags_is_refused(text):
    with pytest.raises(NldError, match="function tags or traces"):
        Pattern(text).matches(read_treebank(TAGGED).forest)


@pytest.mark.parametrize(
    "text", ["/^VP(-PRD)?$/", "/^VP(-|$)/", "NNP < /LOC/", "/-/", "/^VBD|PRP/"]
)
def test_a_pattern_that_only_allows_for_function_tags_is_run(text):
    assert len(Pattern(text).matches(read_treebank(TAGGED).forest)) == 1


def test_trees_that_kept_their_function_tags_can_be_searched_by_them():
    assert Pattern("/SBJ/").matches(from_brackets(["(S (NP-SBJ (PRP I)))"])).tolist() == [1]
