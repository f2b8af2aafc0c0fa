"""A corpus's language, and the parser and function words that go with it."""

from typing import NamedTuple, Self

import pyarrow as pa

from nld_dask.base.arrays import numbers_in
from nld_dask.base.errors import NldError
from nld_dask.corpus.findings import ENOUGH_TO_JUDGE, NOT_ENGLISH
from nld_dask.parser import plain, spacy_models
from nld_dask.syntax.needs import TreeKind


class LanguageTools(NamedTuple):
    language: str | None = None
    """As the user or a spaCy model states it. If neither does, the texts decide."""
    parser: str | None = None
    """A folder, `spacy:MODEL`, or `text:LANGUAGE` for none. None is the bundled one."""
    function_words: str | None = None
    """The file of the words that masking keeps, if it is not the bundled list."""

    @property
    def code(self) -> str:
        code = (self.language or plain.ENGLISH).lower().replace("_", "-").split("-")[0]
        return plain.ENGLISH if code in ("eng", "english") else code

    @property
    def is_english(self) -> bool:
        return self.code == plain.ENGLISH

    @property
    def parser_gives(self) -> TreeKind:
        if (self.parser or "").startswith(plain.PREFIX):
            return "none"
        return "dependencies" if (self.parser or "").startswith(spacy_models.PREFIX) else "penn"

    def in_parsers_language(self) -> Self:
        """A spaCy model states its language, and no other may be stated."""
        if self.parser is None or self.parser_gives != "dependencies":
            return self
        language = spacy_models.describe(self.parser).language
        # A name or a longer code cannot be compared with the model's.
        if self.language and len(self.code) == 2 and self.code != language:
            raise NldError(
                f"the parser is for {language!r}, so `language` cannot be {self.language!r}"
            )
        return self._replace(language=language)

    def for_needs(self, *, trees: bool) -> Self:
        """Where no trees are needed, no parser is loaded unless one is named."""
        return self if trees or self.parser else self._replace(parser=plain.PREFIX + self.code)

    def settled_by(self, texts: pa.Table) -> Self:
        """The tools for a review's texts, whose language is undetermined if it is not English.

        A stated language holds, and so does English for raw text that an English parser must read.
        """
        is_parsed_as_english = self.parser_gives == "penn" and texts["trees"].null_count
        if self.language or is_parsed_as_english or _looks_english(texts):
            return self
        parser = plain.PREFIX + plain.UNDETERMINED if self.parser_gives == "none" else self.parser
        return self._replace(language=plain.UNDETERMINED, parser=parser)

    def trees_of(self, texts: pa.Table) -> TreeKind:
        """The kind of trees that a review's texts have, or will have once they are parsed."""
        kinds = {kind or self.parser_gives for kind in texts["kind"].unique().to_pylist()}
        if "none" in kinds:
            return "none"
        if "dependencies" not in kinds:
            return "phrases" if kinds == {"phrases"} else "penn"
        if len(kinds) > 1:
            raise NldError(
                "some texts have dependency trees and others would have phrase-structure trees; "
                "give one kind, or parse the raw texts with --parser spacy:MODEL"
            )
        return "dependencies"

    def require_parser_for(self, texts: pa.Table) -> None:
        if self.is_english or self.parser is not None or not texts["trees"].null_count:
            return
        model = spacy_models.suggested_model(self.code)
        parser = f"--parser spacy:{model} (get it with: {spacy_models.how_to_install(model or '')})"
        raise NldError(
            f"the bundled parser is for English; for text in {self.language!r} add "
            f"{parser if model else '--parser spacy:MODEL'}, or give CoNLL-U or bracketed trees"
            "; `run`, `verify` and `compare` can also do without trees, with --job text"
        )


def _looks_english(texts: pa.Table) -> bool:
    words, shares = numbers_in(texts["words"]), numbers_in(texts["english"])
    # A few words of bracketed trees are too little to judge by, and are taken for English.
    is_slight = words.sum() < ENOUGH_TO_JUDGE and set(texts["kind"].to_pylist()) <= {
        "penn",
        "phrases",
    }
    return is_slight or bool(shares @ words >= NOT_ENGLISH * words.sum())
