"""Dependency trees as CoNLL-U, in the form that the validator of Universal Dependencies wants."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from urllib.parse import quote

from nld_dask.syntax.trees.brackets import unescape_token
from nld_dask.syntax.trees.dependencies import NO_HEAD, MultiwordToken, words_in
from nld_dask.syntax.trees.forest import Forest

_NOT_IN_AN_ID = re.compile(r"[\s/%]")
_VALUE = "[A-Z0-9][A-Za-z0-9]*"
_FEATURE = re.compile(rf"[A-Z][A-Za-z0-9]*(?:\[[a-z0-9]+\])?={_VALUE}(?:,{_VALUE})*")


def sentence_id(document: str, number: int) -> str:
    """A `sent_id` for a sentence, with no space or slash, and distinct for distinct documents."""
    return f"{_NOT_IN_AN_ID.sub(lambda sign: quote(sign[0], safe=''), document)}-{number}"


def to_conllu(forest: Forest, texts: Sequence[str]) -> Iterator[str]:
    """Each sentence's `# text` comment and lines, with the blank line after them."""
    words = words_in(forest)
    forms = list(map(unescape_token, words.form.spelt()))
    tags, features, relations = words.tag.spelt(), words.morphology.spelt(), words.relation.spelt()
    heads, bounds = words.head.tolist(), words.bounds.tolist()
    multiword = {token.first: token for token in words.multiword_tokens}
    for text, first, stop in zip(texts, bounds, bounds[1:], strict=False):
        tokens, word = [], first
        while word < stop:
            token = multiword.get(word)
            if token is None or not 1 < token.size <= stop - word:
                token = MultiwordToken(word, 1, forms[word])
            tokens.append(token)
            word += token.size
        text, spellings = _aligned(" ".join(text.split()), [token.form for token in tokens])
        lines = [f"# text = {text}"]
        for (start, size, _), (form, touches_next) in zip(tokens, spellings, strict=True):
            spacing = ["SpaceAfter=No"] * touches_next
            if size > 1:
                span = f"{start - first + 1}-{start - first + size}"
                lines.append(_line(span, form, *[""] * 7, "".join(spacing)))
            for word in range(start, start + size):
                head = 0 if heads[word] == NO_HEAD else heads[word] - first + 1
                universal, other = _sorted_features(features[word])
                misc = "|".join([*other, *spacing * (size == 1)])
                spelt = form if size == 1 else forms[word]
                analysis = tags[word], "", universal, str(head), relations[word], ""
                lines.append(_line(str(word - first + 1), spelt, "", *analysis, misc))
        yield "\n".join(lines) + "\n\n"


def _line(*cells: str) -> str:
    return "\t".join(cell or "_" for cell in cells)


def _aligned(text: str, tokens: Sequence[str]) -> tuple[str, list[tuple[str, bool]]]:
    """The text, each token with single spaces, and whether it touches the next.

    If the tokens do not spell the text, the text is replaced by the tokens with spaces between.
    """
    tokens = [" ".join(token.split()) or "_" for token in tokens]
    spellings, cursor = [], 0
    for token in tokens:
        if not text.startswith(token, cursor):
            break
        cursor += len(token)
        is_spaced = text.startswith(" ", cursor)
        spellings.append((token, not is_spaced and cursor < len(text)))
        cursor += is_spaced
    if len(spellings) == len(tokens) and cursor == len(text):
        return text, spellings
    return " ".join(tokens), [(token, False) for token in tokens]


@lru_cache(maxsize=4096)
def _sorted_features(features: str) -> tuple[str, tuple[str, ...]]:
    """The FEATS field in the prescribed order, and the features that it may not hold."""
    given = sorted(filter(None, features.split("|")), key=str.lower)
    other = tuple(feature for feature in given if not _FEATURE.fullmatch(feature))
    return "|".join(filter(_FEATURE.fullmatch, given)), other
