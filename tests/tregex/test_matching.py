import csv
import gzip
import random
from itertools import islice

import pytest
import regex
from nltk import Tree

from nld_dask.base.errors import NldError
from nld_dask.syntax.trees import from_brackets, from_nltk, to_brackets
from nld_dask.syntax.tregex import Pattern, expressions
from tests.tregex import oracle


def random_trees(rng, count):
    def grow(depth):
        if depth == 0 or rng.random() < 0.3:
            return Tree(rng.choice(oracle.TAGS), [rng.choice(oracle.WORDS)])
        children = [grow(depth - 1) for _ in range(rng.choice([1, 2, 3]))]
        return Tree(rng.choice(oracle.PHRASES), children)

    trees = (grow(3) for _ in range(100 * count))
    return list(islice((tree for tree in trees if len(tree.leaves()) < 6), count))


def found(text, forest):
    return list(zip(*(column.tolist() for column in Pattern(text).find(forest)), strict=True))


def subtrees(text, *trees):
    forest = from_brackets(trees)
    return to_brackets(forest.subtrees(Pattern(text).matches(forest))).to_pylist()


def test_each_relation_agrees_with_its_definition():
    trees = random_trees(random.Random(0), 12)
    forest = from_nltk(trees)
    chains = {
        f"{sign}(VP|NN)": oracle.repeated(step, lambda node: node.text in ("VP", "NN"))
        for sign, step in oracle.CHAINS.items()
    }
    for sign, related in (oracle.RELATIONS | chains).items():

        def meaning(node, _, related=related):
            return [
                other for other in node.tree if other.text in ("S", "VB") and related(node, other)
            ]

        expected = oracle.matches(meaning, trees)
        assert expected
        assert found(f"__ {sign} S|VB", forest) == expected, sign


@pytest.mark.parametrize("seed", range(4))
def test_random_patterns_agree_with_the_oracle(seed):
    rng, telling = random.Random(seed), 0
    trees = random_trees(rng, 5)
    forest = from_nltk(trees)
    for _ in range(150):
        text, meaning = oracle.random_node(rng, 4, [])
        expected = oracle.matches(meaning, trees)
        assert found(text, forest) == expected, text
        telling += bool(expected)
    assert telling > 30


def test_every_count_is_that_of_stanfords_tregex(shared):
    with gzip.open(shared / "fragments/words.mrg.gz", "rt", encoding="utf-8") as lines:
        forest = from_brackets(list(islice(lines, 5000)))
    with (shared / "tregex/patterns.tsv").open(encoding="utf-8") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    assert len(rows) == 29
    for row in rows:
        nodes = Pattern(row["pattern"]).find(forest).nodes
        counts = len(nodes), len(set(forest.tree_of_nodes()[nodes].tolist()))
        assert counts == (int(row["nodes"]), int(row["trees"])), row["name"]


SENTENCE = "(ROOT (S (NP-SBJ (PRP$ My) (NN dog)) (VP (VBZ dogs) (NP (DT the) (NN dog))) (. .)))"
SUBJECT, OBJECT = "(NP-SBJ (PRP$ My) (NN dog))", "(NP (DT the) (NN dog))"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NP", [OBJECT]),
        ("@NP", [SUBJECT, OBJECT]),
        ("@NP ?< DT", [SUBJECT, OBJECT]),
        ("@NP < PRP$", [SUBJECT]),
        ("PRP$ < My", ["(PRP$ My)"]),
        ("DT$NN", ["(DT the)"]),
        ("DT$ NN", ["(DT the)"]),
        ("DT|VBZ", ["(VBZ dogs)", "(DT the)"]),
        ("(NP < DT) | (VBZ . DT)", ["(VBZ dogs)", OBJECT]),
        ("(@NP < NN) > VP", [OBJECT]),
        ("@NP !(< DT | < JJ)", [SUBJECT]),
        ("@NP < DT | < PRP$ & > VP", [OBJECT]),
        ("__ <... { DT ; NN < dog }", [OBJECT]),
        ("__ <... { DT }", []),
        ("_ROOT_", [SENTENCE]),
        ("DT : VBZ", ["(DT the)"]),
        ("DT : JJ", []),
        ("/(?i)^my$/", ["(PRP$ My)"]),
        (r"/^\p{Punct}$/", ["(. .)"]),
        ("VBZ < /^(.*)s$/#1%stem $ (NP << /^.*$/#0%stem)", ["(VBZ dogs)"]),
        ("VBZ < /^(.*)$/#1%stem $ (NP << /^.*$/#0%stem)", []),
        ("NN < __=noun .. ~noun", ["(NN dog)"]),
    ],
)
def test_the_rest_of_the_language(text, expected):
    assert subtrees(text, SENTENCE) == expected


@pytest.mark.parametrize(
    ("phrase", "head"),
    [
        ("(NP (DT the) (NN dog) (NN house) (RB there))", "house"),
        ("(NP (NP (NN tea)) (PP (IN for) (NP (CD two))))", "tea"),
        ("(NP (NP (NNP Ann)) (POS 's))", "'s"),
        ("(NP (NN salt) (CC and) (NN pepper))", "salt"),
        ("(NP (NN salt) (, ,) (CC and) (NN pepper))", "pepper"),
        ("(NP (DT all) (DT this))", "this"),
        ("(S (NP (PRP I)) (VP (MD can) (VP (VB go))))", "can"),
        ("(PP (IN out) (IN of) (NP (NN town)))", "of"),
        ("(obl:tmod (det (DET last)) (NOUN week) (advmod (ADV only)))", "week"),
    ],
)
def test_heads(phrase, head):
    (tag,) = subtrees("__ !< __ >># _ROOT_", phrase)
    assert tag.split()[1] == f"{head})"


def test_labels_of_dependencies_need_no_escapes():
    tree = "(root (obl:tmod (NOUN today)) (VERB go) (obl (NOUN home)))"
    assert subtrees("obl:tmod", tree) == ["(obl:tmod (NOUN today))"]
    assert len(subtrees("@obl > root", tree)) == 2


def test_no_trees_and_very_deep_trees():
    assert subtrees("S <<# NN") == []
    deep = from_brackets(["(S " * 5000 + "(NN x)" + ")" * 5000])
    assert len(Pattern("S << (S << (S <<# NN))").matches(deep)) == 4998


def test_conditions_without_names_never_multiply():
    wide = from_brackets(["(S " + "(NN x) " * 300 + ")"])
    assert not len(Pattern("__" + " .. (__" * 30 + " .. VB" + ")" * 30).matches(wide))


def test_endless_back_references_are_refused():
    wide = from_brackets(["(S " + "(NN x) " * 300 + ")"])
    text = "S << __=a << __=b << __=c << __=d << (VB [== =a | == =b | == =c | == =d])"
    with pytest.raises(NldError, match="would take very long"):
        Pattern(text).matches(wide)


def test_an_endless_regular_expression_is_refused():
    with pytest.raises(NldError, match="would take very long"):
        subtrees("/^(a|aa)+$/", f"(NN {'a' * 200}b)")


@pytest.mark.parametrize("listed", ["so|ski", r"n['’]t|a\-b|a\|b|\.", "É|so", "s.|", r"\w|SO"])
def test_a_list_of_words_matches_what_its_expression_does(listed):
    words = [
        "so",
        "SO",
        "ſo",
        "soon",
        "SKİ",
        "sKı",
        "n't",
        "N’T",
        "a-b",
        "a|b",
        "a",
        "b",
        ".",
        "é",
        "É",
        "x",
    ]
    expression = f"(?i)^(?:{listed})$"
    expected = [f"(TAG {word})" for word in words if regex.search(expression, word)]
    assert subtrees(f"TAG < /{expression}/", *(f"(TAG {word})" for word in words)) == expected


def test_every_character_that_matches_an_ascii_letter_folds_to_it():
    for twin in regex.findall("(?i)[a-z]", "".join(map(chr, range(0x20000)))):
        assert regex.fullmatch(f"(?i){expressions.ascii_folded(twin)}", twin)
        assert expressions.ascii_folded(twin).isascii()
