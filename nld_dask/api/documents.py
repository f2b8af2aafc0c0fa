"""Documents as a notebook has them: raw texts, CoNLL-U, bracketed trees or NLTK trees."""

import os
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from nld_dask.base.arrays import offsets_of
from nld_dask.base.errors import NldError
from nld_dask.corpus.parsing import parse_text, parse_texts
from nld_dask.engine.runner import with_runner
from nld_dask.engine.settings import ClusterSettings
from nld_dask.features.family import ParsedDocuments
from nld_dask.reading.cleaning import clean
from nld_dask.reading.conllu import looks_like_conllu
from nld_dask.reading.treebanks import looks_like_trees, read_trees
from nld_dask.syntax.trees import from_brackets, to_nltk
from nld_dask.syntax.trees.brackets import nltk_brackets
from nld_dask.syntax.trees.conllu import read_conllu
from nld_dask.syntax.trees.dependencies import with_plain_tags

if TYPE_CHECKING:
    from nltk import Tree

Path = str | os.PathLike[str]

_TEXTS_REMEMBERED = 20_000


def optional_path(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)


def parse(
    texts: str | Iterable[str], parser: Path | None = None
) -> "list[Tree] | list[list[Tree]]":
    """The NLTK trees of a text, or of each of some texts."""
    if isinstance(texts, str):
        sentences = parsed_text(texts, optional_path(parser))
        return to_nltk(with_plain_tags(from_brackets([tree for _, tree in sentences])))
    texts = listed(texts)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise NldError(f"document {index} is {text!r:.60}, which is not a text")
    return [parse(text, parser) for text in texts]


def listed(documents: Iterable[Any]) -> list[Any]:
    """Documents as a list. A string or DataFrame is refused: it would give letters or headers."""
    is_list = isinstance(documents, Iterable) and not isinstance(documents, str)
    if not is_list or getattr(documents, "ndim", 1) != 1:
        raise NldError("give a list or a column of documents, such as [text] or table['text']")
    return list(documents)


def parsed_documents(
    documents: Iterable[Any],
    function_words: frozenset[str],
    parser: str | None,
    store: str | None = None,
) -> ParsedDocuments:
    """Each document is a raw text, a string of bracketed trees, a tree, or a list of trees."""
    given = listed(documents)
    raw = list(dict.fromkeys(filter(_is_raw, given)))
    parsed = (
        _stored_parses(raw, parser, store) if store else [parsed_text(text, parser) for text in raw]
    )
    of_text = dict(zip(raw, parsed, strict=True))
    sentences = [
        of_text[document] if _is_raw(document) else _ready_made(document, index)
        for index, document in enumerate(given)
    ]
    forest = from_brackets([tree for of_document in sentences for _, tree in of_document])
    texts = [text for of_document in sentences for text, _ in of_document]
    return ParsedDocuments(forest, offsets_of(list(map(len, sentences))), texts, function_words)


def _is_raw(document: Any) -> bool:
    return isinstance(document, str) and not (
        looks_like_trees(document) or looks_like_conllu(document.encode(errors="replace"))
    )


def _stored_parses(texts: list[str], parser: str | None, store: str) -> list[list[tuple[str, str]]]:
    """The trees that a store has of some texts. It gains those that it lacks."""
    work = partial(parse_texts, texts=list(map(clean, texts)), parser=parser)
    return with_runner(ClusterSettings(workers=1), store, None, work)


def _is_tree(item: Any) -> bool:
    """Whether it may be a tree: in brackets, or NLTK's."""
    return isinstance(item, str) or hasattr(item, "label")


def _ready_made(document: Any, index: int) -> list[tuple[str, str]]:
    if isinstance(document, str) and looks_like_conllu(data := document.encode(errors="replace")):
        table, _, faults = read_conllu(data.replace(b"\r\n", b"\n"))
        if faults:
            raise NldError(f"document {index}, line {faults[0][0]}: {faults[0][1]}")
        return [(f"{row['text']} ", row["tree"]) for row in table.to_pylist()]
    is_single = _is_tree(document) or not isinstance(document, Iterable)
    trees = [document] if is_single else list(document)
    if isinstance(document, bytes) or not all(map(_is_tree, trees)):
        raise NldError(f"document {index} is {document!r:.60}, which is neither a text nor trees")
    brackets = "\n".join(tree if isinstance(tree, str) else nltk_brackets(tree) for tree in trees)
    sentences, problems = read_trees([brackets])[0]
    if problems:
        raise NldError(f"document {index}, line {problems[0][0]}: {problems[0][1]}")
    return [(sentence.text, sentence.tree) for sentence in sentences]


@lru_cache(maxsize=_TEXTS_REMEMBERED)
def parsed_text(text: str, parser: str | None) -> list[tuple[str, str]]:
    """Each sentence with its tree. Remembered, since a grid search asks for a text many times."""
    return parse_text(clean(text), parser)[0]
