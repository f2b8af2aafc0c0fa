"""Dependency trees from spaCy's models, which users install themselves."""

import json
import re
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nld_dask.base.arrays import offsets_of
from nld_dask.base.errors import NldError, root_cause
from nld_dask.base.planning import batches
from nld_dask.parser.plain import plain_sentences, respaced
from nld_dask.syntax.trees.dependencies import NO_HEAD, Column, Words, brackets_of
from nld_dask.syntax.trees.universal import TAGS

PREFIX = "spacy:"

_UNUSED = ("ner", "lemmatizer", "trainable_lemmatizer", "senter", "entity_ruler", "textcat")
"""The components that add nothing to a tree."""
CHARACTERS_A_BATCH = 20_000
_LONGEST_PASSAGE = {"ja": 4_000}
"""Sudachi takes 49,149 bytes. A passage may reach twice this many characters, of 4 bytes each."""
# spaCy's tokenizer takes a time that grows with the square of an unspaced run of signs.
_RUN_OF_SIGNS = re.compile(r"(?:[^\w\s]|_){50}(?=[^\w\s]|_)")
_ATTRIBUTES = ("ORTH", "POS", "MORPH", "DEP", "HEAD", "SENT_START", "IDX")
_NEWS_MODELS = "ca|da|de|el|es|fi|fr|hr|it|ja|ko|lt|mk|nb|nl|pl|pt|ro|ru|sl|sv|uk"
_one_at_a_time = threading.Lock()


class SpacyModel(NamedTuple):
    """What a model's `meta.json` says. Reading it does not import spaCy."""

    language: str
    identity: str


def suggested_model(language: str) -> str | None:
    if language in ("en", "zh"):
        return f"{language}_core_web_md"
    return f"{language}_core_news_md" if language in _NEWS_MODELS.split("|") else None


def how_to_install(name: str) -> str:
    extra = "" if find_spec("spacy") else "pip install 'nld_dask[spacy]' && "
    return f"{extra}python -m spacy download {name}"


@cache
def describe(parser: str) -> SpacyModel:
    """The model that `spacy:NAME` names: an installed package, or a folder."""
    name = parser.removeprefix(PREFIX)
    if not name:
        raise NldError("name spaCy's model after the colon, as in spacy:es_core_news_md")
    package = find_spec(name) if name.isidentifier() else None
    folder = Path(package.origin).parent if package and package.origin else Path(name)
    try:
        meta = json.loads((folder / "meta.json").read_bytes())
        model = SpacyModel(meta["lang"], f"{PREFIX}{meta['lang']}_{meta['name']}-{meta['version']}")
    except (OSError, ValueError, KeyError, TypeError):
        if package or not name.isidentifier():
            raise NldError(f"{name} is no model of spaCy's: it has no sound meta.json") from None
        raise NldError(
            f"spaCy's model {name} is not installed; get it with: "
            f"{how_to_install(suggested_model(name) or name)}"
        ) from None
    if not find_spec("spacy"):
        raise NldError("spaCy is not installed; get it with: pip install 'nld_dask[spacy]'")
    if "parser" not in meta.get("pipeline", ()):
        raise NldError(f"spaCy's model {name} has no parser; choose one with `core` in its name")
    return model


@lru_cache(maxsize=1)
def load(parser: str, identity: str) -> Any:
    import spacy

    try:
        return spacy.load(parser.removeprefix(PREFIX), exclude=list(_UNUSED))
    except (ImportError, OSError, ValueError) as error:
        raise NldError(f"spaCy cannot load {identity}: {root_cause(error)}") from error


def parse_with_spacy(
    texts: Sequence[str], parser: str, cap: int = 0
) -> list[tuple[list[tuple[str, str]], int]]:
    """Each cleaned text's sentences up to a cap, with their trees, and how many it has in all.

    The model finds the sentences, so those beyond the cap are only estimated. Short texts share a
    batch, since each call of spaCy has a cost of its own.
    """
    model = describe(parser)
    waiting = [deque(passages_of(text, model.language)) for text in texts]
    parsed: list[list[tuple[str, str]]] = [[] for _ in texts]
    at = 0
    while at < len(texts):
        batch, owners, size = [], [], 0
        while at < len(texts) and size < CHARACTERS_A_BATCH:
            if not waiting[at] or 0 < cap <= len(parsed[at]):
                at += 1
                continue
            batch.append(waiting[at].popleft())
            owners.append(at)
            size += len(batch[-1])
        if not batch:
            break
        with _one_at_a_time:  # A pipeline's vocabulary grows as it works.
            pipeline = load(parser, model.identity)
            documents = list(pipeline.pipe([passage.rstrip() for passage in batch]))
            sentences = _sentences(batch, documents, pipeline.vocab.strings)
        starts = offsets_of([len(text) for text, _ in sentences])[:-1]
        passages = np.searchsorted(offsets_of(list(map(len, batch))), starts, "right") - 1
        for passage, sentence in zip(passages.tolist(), sentences, strict=True):
            parsed[owners[passage]].append(sentence)
    return [
        (
            sentences[: cap or None],
            len(sentences) + len(plain_sentences("".join(rest), model.language)),
        )
        for sentences, rest in zip(parsed, waiting, strict=True)
    ]


def passages_of(text: str, language: str) -> Iterator[str]:
    """The paragraphs, each with the white space after it. Long ones are cut, to bound memory."""
    longest = _LONGEST_PASSAGE.get(language, CHARACTERS_A_BATCH)
    for line in respaced(text, language).splitlines():
        paragraph = _RUN_OF_SIGNS.sub(r"\g<0> ", " ".join(line.split())) + "\n"
        if len(paragraph) > longest:
            parts = [
                sentence[start : start + longest].lstrip()
                for sentence in plain_sentences(paragraph, language)
                for start in range(0, len(sentence), longest)
            ]
            parts = list(filter(None, parts))
            yield from map("".join, batches(parts, list(map(len, parts)), longest))
        elif line.strip():
            yield paragraph


def _sentences(
    passages: Sequence[str], documents: Sequence[Any], strings: Any
) -> list[tuple[str, str]]:
    def column(codes: Any) -> Column:
        distinct, index = np.unique(codes, return_inverse=True)
        return Column(index, [strings[code] for code in distinct.tolist()])

    table = np.concatenate([document.to_array(list(_ATTRIBUTES)) for document in documents])
    form, tag, morphology, relation = map(column, table.T[:4])
    tag = tag._replace(names=[name if name in TAGS else "X" for name in tag.names])
    morphology = morphology._replace(names=[name * (name != "_") for name in morphology.names])
    step, is_first, start = table.T[4:].astype(np.int64)
    sizes = [len(document) for document in documents]
    is_first[offsets_of(sizes)[:-1]] = 1
    bounds = np.append(np.flatnonzero(is_first == 1), len(table))
    head = np.where(step == 0, NO_HEAD, np.arange(len(table)) + step)
    trees = brackets_of(Words(form, tag, morphology, relation, head, bounds)).to_pylist()

    start += np.repeat(offsets_of([len(passage) for passage in passages])[:-1], sizes)
    text, cuts = "".join(passages), start[bounds[:-1]].tolist()
    return [(text[a:b], tree) for (a, b), tree in zip(pairwise([*cuts, None]), trees, strict=True)]
