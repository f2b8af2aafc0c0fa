"""The one intake: a corpus's files are read and reviewed, and its language is settled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa

from nld_dask.base.errors import NldError, redacted
from nld_dask.base.notes import Note
from nld_dask.corpus.forests import TreeRun, tree_shares
from nld_dask.corpus.language import LanguageTools
from nld_dask.corpus.partitions import ParsedCorpus, parse_corpus
from nld_dask.corpus.reading import Listing, read
from nld_dask.corpus.reviewing import Review
from nld_dask.engine.runner import Runner
from nld_dask.features.family import Family
from nld_dask.features.recipe import Pieces, Recipe
from nld_dask.parser import plain
from nld_dask.reading import read_text
from nld_dask.reading.cleaning.tally import removal_note
from nld_dask.syntax.needs import CorpusTraits
from nld_dask.syntax.trees import function_words, word_list
from nld_dask.syntax.trees.universal import FUNCTION_TAGS


@dataclass(frozen=True)
class Corpus:
    """What every analysis starts from. The texts themselves stay in the store."""

    runner: Runner
    review: Review
    tools: LanguageTools

    @property
    def texts(self) -> pa.Table:
        """A row for each text, with what is known of it."""
        return self.review.table

    @cached_property
    def traits(self) -> CorpusTraits:
        is_corrected = not self.texts["correction"].null_count
        return CorpusTraits(self.tools.trees_of(self.texts), self.tools.is_english, is_corrected)

    def with_texts(self, texts: pa.Table) -> "Corpus":
        """The corpus with only some of its rows, or with them in another order."""
        return replace(self, review=replace(self.review, table=texts))

    def accept(
        self, *, labels: bool = False, role: str = "", handled: Sequence[str] = ()
    ) -> list[Note]:
        """Refuse a corpus that has errors, and give the notes on any other.

        `labels` says whether the command needs them, and `role` names one corpus of several. The
        kinds of note in `handled` are those with which the command has its own way.
        """
        review = self.review.without(*handled)
        review.raise_errors(labels=labels, about=role)
        self.tools.require_parser_for(self.texts)
        notes = review.relevant(labels=labels)
        if self.texts["trees"].null_count:  # Ready-made trees are not cleaned.
            notes.append(removal_note(review.removed.values()))
        return [note.about(role) if role else note for note in notes]

    def parse(self, pieces: Pieces, *, mention_cuts: bool = True) -> ParsedCorpus:
        """The texts' trees, cut into documents."""
        parser = self.tools.parser
        return parse_corpus(self.runner, self.texts, parser, pieces, mention_cuts=mention_cuts)

    def parse_whole(self, max_sentences: int) -> ParsedCorpus:
        """The texts' trees, with each text as one document."""
        return self.parse(Pieces(sentences=0, max_sentences=max_sentences))

    def tree_shares(self, max_sentences: int) -> list[Sequence[TreeRun]]:
        """The texts' trees alone, dealt out for tasks."""
        return tree_shares(self.runner, self.texts, self.tools.parser, max_sentences)

    @property
    def can_mask(self) -> bool:
        has_list = self.tools.is_english or self.tools.function_words is not None
        return has_list or self.traits.trees == "dependencies"

    def kept_words(self) -> frozenset[str]:
        """The words that masking keeps or, for dependency trees with no list, their tags."""
        if (file := self.tools.function_words) is not None:
            if words := word_list(read_text(file)):
                return words
            raise NldError(f"the function-word list {file} has no words")
        if self.traits.trees == "dependencies":
            return FUNCTION_TAGS
        if self.tools.is_english:
            return function_words()
        is_stated = self.tools.language != plain.UNDETERMINED
        text = f"text in {self.tools.language!r}" if is_stated else "text that is not English"
        other_way = "" if is_stated else ", or --language en if it is English"
        raise NldError(
            f"the bundled function words are English, so masking {text} needs a list of its own: "
            f"give --function-words FILE{other_way}"
        )

    def recipe(self, families: Mapping[str, Family], pieces: Pieces) -> Recipe:
        """How this corpus's texts become the counts of some families."""
        masks = any(family.needs_function_words for family in families.values())
        return Recipe(
            english=self.traits.english,
            dependencies=self.traits.trees == "dependencies",
            function_words=tuple(sorted(self.kept_words())) if masks or self.can_mask else (),
            pieces=pieces,
            mail=self.review.is_mail,
            features=dict(families),
            parser=redacted(self.tools.parser),
        )


def open_corpus(
    runner: Runner,
    listings: Sequence[Listing],
    tools: LanguageTools,
    *,
    largest_labels: int | None = None,
) -> Corpus:
    """Read and review some listed files as one corpus."""
    review = read(runner, listings, largest_labels=largest_labels)
    settled = tools.settled_by(review.table)
    # Ready-made trees may be masked, so a language that is stated for them is believed.
    is_believed = tools.language is not None and not review.table["trees"].null_count
    if is_believed or not settled.is_english:
        review = review.without("not-english")
    return Corpus(runner, review, settled)
