"""A search for one fragment."""

from collections.abc import Iterator

from nld_dask.features import readings
from nld_dask.features.documents import ParsedDocuments
from nld_dask.features.finding.query import Hint, Query, Vocabulary
from nld_dask.features.fragment_matches import FragmentMatches
from nld_dask.features.matches import Matches
from nld_dask.syntax.notation.fragment import Fragment
from nld_dask.syntax.trees import MASK
from nld_dask.syntax.trees.transforms import masked_word


class FragmentQuery(Query):
    kind = "fragment"
    fragment: Fragment

    def __init__(self, fragment: Fragment, kept: frozenset[str], mask: bool) -> None:
        """If both masked and plain trees could have the fragment, `mask` says which to search."""
        self.text, self.fragment = str(fragment), fragment
        self._kept = kept if mask and fragment.survives_masking(kept) else None
        if MASK in fragment.words:
            # Content words that are named beside a mask are kept too, and so lose their capitals.
            named = [node.text.lower() for node in fragment.nodes if node.kind == "word"]
            self._kept = kept | {word for word in named if masked_word(word, kept) == MASK}

    def describe(self) -> str:
        return readings.of_fragment(self.fragment.binarised)

    def find(self, documents: ParsedDocuments) -> Matches:
        return FragmentMatches(documents, [self.fragment], self._kept)

    def hints(self, known: Vocabulary, is_found: bool) -> Iterator[Hint]:
        for text, kind, _ in self.fragment.nodes:
            if kind in ("inner", "frontier") and not known.has_label(text):
                yield known.lacking(text)
        if not is_found:
            yield Hint("a fragment gives all of a node's children, or ... for two or more")
