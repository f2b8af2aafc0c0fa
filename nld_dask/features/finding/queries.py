"""What a search looks for, read from the text that the user pasted."""

import re
from typing import NamedTuple

from nld_dask.base.arrays import Ints
from nld_dask.base.errors import NldError
from nld_dask.base.wording import APOSTROPHE
from nld_dask.features.family import Family, ParsedDocuments
from nld_dask.features.feng import Outlines
from nld_dask.features.matches import FragmentMatches, Matches
from nld_dask.syntax.notation.fragment import Fragment, looks_like_fragment
from nld_dask.syntax.trees import MASK
from nld_dask.syntax.trees.tags import MEANINGS
from nld_dask.syntax.trees.transforms import masked_word


class FragmentQuery(NamedTuple):
    fragment: Fragment
    kept: frozenset[str] | None
    """The words that masking keeps, or none to search the trees as they are."""

    @classmethod
    def of(cls, fragment: Fragment, function_words: frozenset[str], mask: bool) -> "FragmentQuery":
        """If both masked and plain trees could have the fragment, `mask` says which to search."""
        if MASK in fragment.words:
            named = {word.lower() for word in fragment.words if word != MASK}
            unmasked = {word for word in named if masked_word(word, function_words) == MASK}
            lowered = Fragment(_lowered(fragment.binarised))
            return cls(lowered, function_words | unmasked)
        is_masked = mask and fragment.words and fragment.survives_masking(function_words)
        return cls(fragment, function_words if is_masked else None)

    def __str__(self) -> str:
        return str(self.fragment)

    def find(self, documents: ParsedDocuments) -> tuple[Matches, Ints]:
        matches = FragmentMatches(documents, [self.fragment], self.kept)
        return matches, matches.by_document()


class FeatureQuery(NamedTuple):
    name: str
    family: Family

    def __str__(self) -> str:
        return self.name

    def find(self, documents: ParsedDocuments) -> tuple[Matches, Ints]:
        matches = self.family.find(documents, [self.name])
        return matches, matches.by_document()


Query = FragmentQuery | FeatureQuery


def query_of(text: str, family: Family | None, kept: frozenset[str], mask: bool) -> Query:
    """`mask` says how to match a fragment where no family is named."""
    if family and not family.names_fragments:
        if family.measures:
            raise NldError("that family measures whole documents, so it cannot be searched for")
        if not text:
            raise NldError("the query is empty")
        return FeatureQuery(family.feature_named(APOSTROPHE.sub("", text)), family)
    if not looks_like_fragment(text := as_pasted(text)):
        tags = text.split()
        if family is None and tags and all(tag in MEANINGS for tag in tags):
            return FeatureQuery(" ".join(tags), Outlines())
        raise NldError(
            f"{text[:80]!r} is no fragment, such as '(PP (IN of) (NP ))', and no construction; "
            "for another kind of feature, name its family, as in --family word-ngrams; "
            "for a Tregex pattern, add --tregex"
        )
    return FragmentQuery.of(Fragment(text), kept, family.topic_blind if family else mask)


def as_pasted(text: str) -> str:
    """Drop the apostrophe that our CSV files put before a cell that a spreadsheet would run."""
    return APOSTROPHE.sub("", text.strip())


def _lowered(brackets: str) -> str:
    """A fragment with its words in lower case, as masking leaves them."""
    return re.sub(
        r" [^\s()]+\)", lambda it: it[0] if it[0] == f" {MASK})" else it[0].lower(), brackets
    )
