import os
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import Tree

from nld_dask.base.errors import NldError
from nld_dask.syntax.trees import from_brackets, from_nltk, read_treebank, to_brackets, to_nltk
from tests.random_trees import flat, trees

GOOD = "(ROOT (S (NP (PRP I)) (VP (VBP go))))"
BARE = "(S (NP (PRP I)) (VP (VBP go)))"


def read(text):
    treebank = read_treebank(text)
    faults = [(problem.number, problem.line) for problem in treebank.problems]
    return to_brackets(treebank.forest).to_pylist(), treebank.numbers.tolist(), faults


@pytest.mark.parametrize("wrapper", ["( {} )", "(TOP {})", "(S1 {})", "(ROOT {})", "( (ROOT {}))"])
def test_any_wrapper_becomes_one_root_with_all_children(wrapper):
    assert read(wrapper.format(BARE + " (. .)"))[0] == [f"(ROOT {BARE} (. .))"]


def test_a_bare_tree_gets_a_root():
    assert read(f"{BARE} {BARE}\n{BARE}") == ([GOOD] * 3, [1, 2, 3], [])


@pytest.mark.parametrize("indent", ["", "  ", "\t", "\t\xa0 "])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_tree_over_many_lines_is_one_tree(indent, newline):
    text = f"(S\n{indent}(NP (PRP I))\n\n{indent}(VP (VBP go))\n)\n".replace("\n", newline)
    assert read(text * 2) == ([GOOD] * 2, [1, 2], [])


@pytest.mark.parametrize("failed", ["(())", "(ROOT)", "()", "( (S (-NONE- *)))", "(TOP ())"])
def test_a_failed_parse_is_counted_and_the_others_keep_their_numbers(failed):
    text = f"{GOOD}\n{failed}\n{GOOD}"
    assert read(text) == ([GOOD] * 2, [1, 3], [(2, 2)])
    assert "failed parse" in read_treebank(text).problems[0].reason


@pytest.mark.parametrize("cut", ["(ROOT (S (NP (DT the", "(S (NP (DT the)", "( (S\n  (NP", "("])
@pytest.mark.parametrize("good", [GOOD, f"( {BARE})"])
def test_a_cut_off_tree_is_reported_and_the_next_is_read(cut, good):
    assert read(f"{good}\n{cut}\n{good}\n{good}\n") == ([GOOD] * 3, [1, 3, 4], [(2, 2)])


def test_cut_off_trees_without_wrappers():
    assert read(f"(S (NP\n{BARE}\n(S\n{BARE}") == ([GOOD] * 2, [2, 4], [(1, 1), (3, 3)])


@pytest.mark.parametrize("word", ["10\xa0000", "a\u2009b", "a\u3000b", "a\u2028b", "1\\/2", "\\"])
def test_odd_characters_are_part_of_the_word(word):
    assert read_treebank(f"(NN {word})").forest.tokens() == [[word]]


def test_unescaped_bracket_tokens_are_kept():
    expected = "(ROOT (NP (-LRB- -LRB-) (NN a) (-RRB- -RRB-)))"
    assert read("(NP (-LRB- () (NN a) (-RRB- )))")[0] == [expected]


@pytest.mark.parametrize("word", [":-)", ":-(", ":)))", "f(x)", "(s)", "(", ")", "a b", "(-:"])
def test_a_bracket_in_a_word_never_invents_a_node(word):
    text = f"{GOOD}\n(ROOT (S (SYM {word}) (NP (NN a)) (VP (VB b))))\n{GOOD}"
    assert read(text) == ([GOOD] * 2, [1, 3], [(2, 2)])


def test_traces_and_function_tags_go():
    text = "(S (NP-SBJ-1 (NP (-NONE- *-1))) (NP=2 (-LRB- -LRB-) (PRP$ my)) (X|<A-B> (NN a-b)))"
    assert read(text)[0] == ["(ROOT (S (NP (-LRB- -LRB-) (PRP$ my)) (X|<A-B> (NN a-b))))"]


def test_text_between_trees_is_reported_but_takes_no_number():
    assert read(f"*x* notice (c) *x*\n{GOOD}\n# :)\n{GOOD}") == (
        [GOOD] * 2,
        [1, 2],
        [(0, 1), (0, 3)],
    )


@pytest.mark.parametrize(
    "inside", ["(A " * 5000 + "(B b)" + ")" * 5000, "(A " + " ".join(["(B b)"] * 5000) + ")"]
)
def test_deep_and_wide_trees(inside):
    forest = read_treebank(inside).forest
    assert to_brackets(from_nltk(to_nltk(forest))).to_pylist() == [f"(ROOT {inside})"]


@given(st.lists(trees(), max_size=5), st.integers(10, 100))
def test_reading_agrees_with_nltk(originals, margin):
    forest = read_treebank("\n".join(tree.pformat(margin) for tree in originals)).forest
    assert to_nltk(forest) == originals
    assert to_brackets(forest).to_pylist() == [flat(tree) for tree in originals]


@given(st.lists(st.text(min_size=1), min_size=1, max_size=4))
def test_what_is_written_reads_back_the_same(words):
    written = to_brackets(from_nltk([Tree("ROOT", [Tree("W", [word]) for word in words])]))
    assert read(written[0].as_py()) == (written.to_pylist(), [1], [])


@pytest.mark.parametrize(
    "text", ["", "a", "(A", "(A b))", "(A b) (A b)", "( (A b))", "(A b (C d))"]
)
def test_the_strict_reader_names_what_it_cannot_read(text):
    with pytest.raises(NldError, match="cannot read"):
        from_brackets([GOOD, text])


def test_batches_change_nothing():
    text = f"{GOOD}\n(())\n(X (Y {'z' * 10_000}))\n(A b c)\n"
    copies = 700  # Several megabytes, which are read in batches.
    trees, _, problems = read(text * copies)
    assert trees == read(text)[0] * copies
    assert len(problems) == len(read(text)[2]) * copies
    assert to_brackets(from_brackets(trees)).to_pylist() == trees


def fuzz(rounds):
    rng = random.Random(0)
    pieces = ["(", "(", ")", ")", " ", "\n", "A", "(A b)", "(ROOT ", "(-NONE- *)", "é", GOOD, "\0"]
    found = 0
    for _ in range(rounds):
        text = "".join(rng.choices(pieces, k=rng.randrange(16)))
        written, numbers, faults = read(text)
        assert read("\n".join(written))[0] == written
        every = sorted(numbers + [number for number, _ in faults if number])
        assert every == list(range(1, len(every) + 1))
        assert written or faults or not text.strip(" \n")
        found += len(written)
    assert found > rounds / 20


def test_fuzzed_input_stays_within_bounds():
    checked = {"NUMBA_DISABLE_JIT": "1"}  # Plain NumPy indexing checks every bound.
    code = "from tests.trees.test_treebank import fuzz; fuzz(600)"
    subprocess.run([sys.executable, "-c", code], env=os.environ | checked, check=True)
    fuzz(1500)


def test_a_published_file_with_unbalanced_brackets(shared):
    text = (shared / "treebanks/masc/enron-thread-159550.mrg").read_text()
    treebank = read_treebank(text)
    opening_lines = sum(line.startswith("(") for line in text.splitlines())
    assert 0 < len(treebank.problems) < 5
    assert len(treebank.forest) + len(treebank.problems) == opening_lines


def test_a_root_inside_a_tree_stays():
    assert read(f"(ROOT\n  (S\n    {GOOD}))") == ([f"(ROOT (S {GOOD}))"], [1], [])


def test_long_words_with_the_same_code_stay_apart():
    # A Thue-Morse string and its complement agree in any odd base, modulo 2**64.
    words = ["".join(pair[n.bit_count() % 2] for n in range(2048)) for pair in ("ab", "ba")]
    assert read_treebank(f"(S (A {words[0]}) (A {words[1]}))").forest.tokens() == [words]
