import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.parser import folder, load_parser, parser_identity, parsing_stamp, tokenise
from nld_dask.parser.bracketing import bracketings
from nld_dask.parser.scoring import bracket_score
from nld_dask.syntax.trees import escape_token, from_brackets, read_treebank

SENTENCES = [
    tokenise(text)
    for text in [
        "The old man gave her a book.",
        "Yesterday i go to shop becouse i need new shoos",
        '"It is late," said Emma, "and I can\'t stay (alas)."',
        "Why?",
    ]
]


def test_a_plain_sentence_gets_its_textbook_tree():
    assert load_parser().parse(SENTENCES[:1]) == [
        "(ROOT (S (NP (DT The) (JJ old) (NN man))"
        " (VP (VBD gave) (NP (PRP her)) (NP (DT a) (NN book))) (. .)))"
    ]


@pytest.mark.parametrize(
    "noisy",
    [
        "MY FRIEND BOUGHT A BEAUTIFUL HOUSE IN THE VILLAGE.",
        "my freind bought a beutiful house in the vilage",
        "My friend bought beautiful house in village.",
    ],
)
def test_noise_leaves_the_phrases_alone(noisy):
    [(_, _, brackets)] = load_parser().bracketings([tokenise(noisy)])
    assert [label for _, _, label in brackets if label != "NP"] == ["S", "VP", "PP"]


@settings(max_examples=60)
@given(st.lists(st.text(min_size=1) | st.sampled_from(["(", ")", "the", "."]), min_size=1))
def test_any_tokens_give_one_tree_of_the_same_words(tokens):
    (tree,) = load_parser().parse([tokens])
    assert "\n" not in tree
    assert tree.startswith("(ROOT (")
    assert from_brackets([tree]).tokens() == [[escape_token(token) for token in tokens]]


def test_a_tree_depends_on_neither_batch_nor_thread():
    parser = load_parser()
    alone = [parser.parse([tokens])[0] for tokens in SENTENCES]
    assert parser.parse(SENTENCES[::-1]) == alone[::-1]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(parser.parse, [SENTENCES] * 6)) == [alone] * 6


def test_an_over_long_sentence_is_one_tree_over_its_parts():
    clause = ["the", "dog", "that", "we", "saw", "in", "the", "park", "barked", ";"]
    tokens = clause * 30 + ["zqxjkvw" * 1000] * 130
    (tree,) = bracketings(from_brackets(load_parser().parse([tokens])))
    assert tree.words == tokens
    assert tree.brackets[0] == (0, len(tokens), "S")
    assert tree.brackets[1].stop % len(clause) == 0


@pytest.mark.parametrize("tokens", [[], ["a", ""], "a string"])
def test_what_is_no_list_of_tokens_is_refused(tokens):
    with pytest.raises(NldError, match="list of tokens"):
        load_parser().parse([tokens])


def test_a_parser_loads_once_and_from_any_file_system():
    url = "memory://test-parser"
    for path in Path(folder.BUNDLED).iterdir():
        files.write_bytes(files.join(url, path.name), path.read_bytes())
    assert load_parser(url) is load_parser(url)
    assert load_parser(url).parse(SENTENCES) == load_parser().parse(SENTENCES)
    assert parser_identity(url) == parser_identity()


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(folder.BUNDLED, tmp_path / "parser"))


def test_identity_follows_the_weights(copy):
    manifest = folder.read_manifest(str(copy))
    manifest["files"][folder.NETWORK] = "0"
    (copy / folder.MANIFEST).write_text(json.dumps(manifest))
    assert parser_identity(str(copy)) != parser_identity()


@pytest.mark.parametrize("change", [("CODE_VERSION", 0), ("runtime_version", lambda: "0.1")])
def test_other_code_renews_stored_parses_and_keeps_the_released_identity(change, monkeypatch):
    stamp = parsing_stamp(parser_identity())
    monkeypatch.setattr(folder, *change)
    assert parsing_stamp(parser_identity()) != stamp
    assert parser_identity() == "6c70a9bb42d34995b6f09759"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (folder.MANIFEST, None, "is not a parser"),
        (folder.MANIFEST, b"{", "damaged"),
        (folder.MANIFEST, b'{"format": 99}', "has format 99"),
        (folder.NETWORK, None, "has no network.onnx"),
        (folder.NETWORK, b"cut short", "damaged"),
    ],
)
def test_a_bad_folder_is_refused_with_the_cause(copy, name, content, message):
    (copy / name).unlink()
    if content:
        (copy / name).write_bytes(content)
    with pytest.raises(NldError, match=message):
        load_parser(str(copy))


def test_identity_needs_no_onnxruntime_and_parsing_no_torch():
    script = (
        "import sys; from nld_dask.parser import load_parser, parser_identity; parser_identity();"
        "assert 'onnxruntime' not in sys.modules; load_parser().parse([['Go']]);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_f1_on_a_tenth_of_the_development_trees(shared):
    texts = [path.read_text("utf-8") for path in sorted((shared / "parser-dev").glob("*.mrg"))]
    gold = list(bracketings(read_treebank("\n".join(texts)).forest))[::10]
    parser = load_parser()
    assert bracket_score(gold, parser.bracketings([tree.words for tree in gold])).f1 > 0.81
