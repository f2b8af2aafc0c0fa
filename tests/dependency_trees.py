"""Dependency trees for tests: random ones, and a small corpus in a toy Italian."""

import random

from hypothesis import strategies as st

from nld_dask.syntax.trees import from_brackets
from nld_dask.syntax.trees.conllu import read_conllu

EXAMPLE = """\
# text = Il cane dorme nel parco.
1\tIl\til\tDET\tRD\tGender=Masc|Number=Sing\t2\tdet\t_\t_
2\tcane\tcane\tNOUN\tS\tGender=Masc|Number=Sing\t3\tnsubj\t_\t_
3\tdorme\tdormire\tVERB\tV\tNumber=Sing|Person=3\t0\troot\t_\t_
4-5\tnel\t_\t_\t_\t_\t_\t_\t_\t_
4\tin\tin\tADP\tE\t_\t6\tcase\t_\t_
5\til\til\tDET\tRD\tGender=Fem|Number=Sing\t6\tdet\t_\t_
6\tparco\tparco\tNOUN\tS\tGender=Masc|Number=Sing\t3\tobl\t_\tSpaceAfter=No
7\t.\t.\tPUNCT\tFS\t_\t3\tpunct\t_\t_

"""


def conllu(words):
    """A sentence from each word's form, tag, features, head and relation."""
    lines = [
        f"{at}\t{form}\t_\t{tag}\t_\t{features}\t{head}\t{relation}\t_\t_\n"
        for at, (form, tag, features, head, relation) in enumerate(words, 1)
    ]
    return "".join(lines) + "\n"


def stored_trees(text):
    treebank = read_conllu(text.encode())
    assert treebank.problems == []
    return treebank.sentences["tree"].to_pylist()


def forest_of(text):
    return from_brackets(stored_trees(text))


@st.composite
def heads(draw, projective, most=9):
    """Each word's head, counted from 1, with 0 for the root."""
    count = draw(st.integers(1, most))
    result = [0] * count
    if projective:
        spans = [(0, count, 0)]
        while spans:
            first, stop, above = spans.pop()
            if first < stop:
                end = draw(st.integers(first + 1, stop)) if above else stop
                word = draw(st.integers(first, end - 1))
                result[word] = above
                spans += [(first, word, word + 1), (word + 1, end, word + 1), (end, stop, above)]
    else:
        order = draw(st.permutations(range(count)))
        for at, word in enumerate(order[1:], 1):
            result[word] = draw(st.sampled_from(order[:at])) + 1
    return result


@st.composite
def sentences(draw, projective, forms=("a", "b", "(", ":-)", "10 000", "é", "#"), most=9):
    return [
        (
            draw(st.sampled_from(forms)),
            draw(st.sampled_from(["NOUN", "DET"])),
            draw(st.sampled_from(["_", "Case=Nom|Number[psor]=Sing"])),
            head,
            draw(st.sampled_from(["obj", "acl:relcl"])) if head else "root",
        )
        for head in draw(heads(projective, most))
    ]


def essay(label, seed, length=12):
    """Writers of `de` put the adjective first and get the article's gender wrong."""
    rng = random.Random(f"{label}{seed}")

    def word(ending):
        return "".join(rng.choices("bcdfglmnprstv", k=3)) + ending

    parts = []
    for _ in range(length):
        is_marked = (rng.random() < 0.85) == (label == "de")
        article = ("la", "DET", "Gender=Fem") if is_marked else ("il", "DET", "Gender=Masc")
        noun = (word("one"), "NOUN", "Gender=Masc", 4, "nsubj")
        head = 3 if is_marked else 2
        adjective = (word("oso"), "ADJ", "Gender=Masc", head, "amod")
        subject = [adjective, noun] if is_marked else [noun, adjective]
        verb = (word("ava"), "VERB", "Tense=Imp", 0, "root")
        parts.append(
            conllu([(*article, head, "det"), *subject, verb, (".", "PUNCT", "_", 4, "punct")])
        )
    return "".join(parts)


def treebank(writers=5):
    """Two essays by each writer, described by comments."""
    return "".join(
        f"# newdoc id = {label}-{writer}{task}\n# meta::l1 = {label}\n"
        f"# meta::writer = {label}{writer}\n{essay(label, (writer, task))}"
        for label in ("de", "es")
        for writer in range(writers)
        for task in "ab"
    )
