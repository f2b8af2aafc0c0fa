"""What a search looks for, read from the text that the user typed or pasted."""

import re
from collections.abc import Iterator, Mapping

from nld_dask.base.errors import NldError
from nld_dask.base.settings import unknown
from nld_dask.base.wording import APOSTROPHE
from nld_dask.features.documents import ParsedDocuments
from nld_dask.features.family import Family
from nld_dask.features.feng import Outlines
from nld_dask.features.finding.fragments import FragmentQuery
from nld_dask.features.finding.patterns import TregexQuery
from nld_dask.features.finding.query import Hint, Query, Vocabulary
from nld_dask.features.finding.words import WordQuery
from nld_dask.features.matches import Matches
from nld_dask.features.recipe import FAMILIES
from nld_dask.syntax.notation.fragment import Fragment, looks_like_fragment
from nld_dask.syntax.trees import function_words
from nld_dask.syntax.trees.tags import MEANINGS, PHRASES

_LONGEST = 20_000
_TREGEX = re.compile(
    r"^(?:@\w|/.+/|__)|\{[A-Z][A-Z0-9_]+\}|[\w)/}\]][\s!?\[]*[<>].*[\w/]|[A-Z)/]\s+!?\$\S*\s+[A-Z(/@_]"
)
"""The start of a pattern, one of the catalogue's abbreviations, or a relation between two nodes."""


class FeatureQuery(Query):
    """One feature of a family, counted as the family counts it."""

    def __init__(self, typed: str, family: Family, family_name: str) -> None:
        if family.measures:
            raise NldError("that family measures whole documents, so it cannot be searched for")
        self.text, self.kind, self.needs = family.feature_named(typed), family.noun, family.needs
        self._family, self._family_name = family, family_name

    def describe(self) -> str:
        if self._family.is_catalogue:
            return self._family.describe(self.text)
        return f"a feature of the family {self._family_name}"

    def find(self, documents: ParsedDocuments) -> Matches:
        return self._family.find(documents, [self.text])

    def hints(self, known: Vocabulary, is_found: bool) -> Iterator[Hint]:
        if self._family.is_catalogue:
            return
        symbols = self.text.split()
        tagged = " ".join(f"_{s}" if s.isupper() and s in MEANINGS else s for s in symbols)
        is_run_of_tags = PHRASES.isdisjoint(symbols) and re.fullmatch(r"[\w$' ,.]+", self.text)
        if is_run_of_tags and tagged != self.text:
            only = f"in {self._family_name}, a tag stands for only some of its words; for all"
            yield Hint(only, instead=(tagged,))
        elif not is_found:
            yield Hint(f"it must be written as the tables of {self._family_name} write it")


def read_query(
    text: str,
    families: Mapping[str, Family] = FAMILIES,
    kept: frozenset[str] | None = None,
    language: str = "en",
    *,
    family: str | None = None,
    mask: bool = True,
) -> Query:
    """Read words, a construction's name, a fragment, a Tregex pattern, or a feature of `family`.

    The catalogues among `families` have the constructions. `kept` has the words that masking keeps,
    and `mask` says whether a fragment that names no content word is matched in masked trees.

    >>> [read_query(text).kind for text in ("look* for", "comma splice", "(DT a)", "NP !< DT")]
    ['words', 'construction', 'fragment', 'tregex']
    """
    if not text.strip() or len(text) > _LONGEST:
        raise NldError(f"a query must have from 1 to {_LONGEST:,} characters")
    kept, pasted = function_words() if kept is None else kept, as_pasted(text)
    if family is not None:
        families = {**families, "outlines": Outlines()}
        if family not in families:
            raise NldError(unknown("feature family", family, families))
        if not families[family].names_fragments:
            return FeatureQuery(APOSTROPHE.sub("", text), families[family], family)
        return FragmentQuery(Fragment(pasted), kept, families[family].topic_blind)
    for name, catalogue in families.items():
        if catalogue.lists(pasted):
            return FeatureQuery(pasted, catalogue, name)
    is_pattern = bool(_TREGEX.search(pasted)) and pasted[0] not in '"“'
    if looks_like_fragment(pasted):
        try:
            return FragmentQuery(Fragment(pasted), kept, mask)
        except NldError:
            if not is_pattern:
                raise
    labels = pasted.split()
    if is_pattern or pasted in PHRASES:
        return TregexQuery(pasted)
    if all(label in MEANINGS for label in labels) and not PHRASES.isdisjoint(labels):
        return FeatureQuery(pasted, Outlines(), "outlines")
    return WordQuery(
        pasted, language, [name for known in families.values() for name in known.names]
    )


def as_pasted(text: str) -> str:
    """Drop the apostrophe that our CSV files put before a cell that a spreadsheet would run."""
    return APOSTROPHE.sub("", text.strip())
