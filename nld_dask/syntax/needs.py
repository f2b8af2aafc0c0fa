"""What a feature family or a measure needs of a corpus, and what a corpus offers."""

from typing import Literal, NamedTuple

from nld_dask.base.errors import NldError

TreeKind = Literal["none", "penn", "phrases", "dependencies"]
"""`phrases` are constituency trees with other labels than the Penn Treebank's."""

_DESCRIPTIONS = {
    "none": "no trees",
    "any": "trees",
    "phrases": "trees that lack the Penn Treebank's labels",
    "penn": "trees with the Penn Treebank's labels",
    "dependencies": "dependency trees",
}
CORRECTIONS = "a correction of every text (see --corrected-column and --corrected)"


class CorpusTraits(NamedTuple):
    """What a corpus offers."""

    trees: TreeKind = "penn"
    english: bool = True
    corrected: bool = True
    """False once some text is known to lack its correction."""

    @property
    def description(self) -> str:
        language = "English" if self.english else "another language than English"
        return f"in {language}, with {_DESCRIPTIONS[self.trees]}"


class Needs(NamedTuple):
    trees: Literal["none", "any", "penn", "dependencies"]
    english: bool = False
    corrected: bool = False

    def unmet_by(self, traits: CorpusTraits) -> str | None:
        """What is lacking, in words that can follow "it needs"; None if nothing is.

        >>> ENGLISH_PENN.unmet_by(CorpusTraits("penn", english=False))
        'English text'
        """
        has_trees = traits.trees != "none" and self.trees in ("any", traits.trees)
        lacking = ["English text"] * (self.english and not traits.english)
        if self.trees != "none" and not has_trees:
            lacking.append(_DESCRIPTIONS[self.trees])
        lacking += [CORRECTIONS] * (self.corrected and not traits.corrected)
        return " and ".join(lacking) or None


TEXT = Needs("none")
ENGLISH_TEXT = Needs("none", english=True)
TREES = Needs("any")
PENN = Needs("penn")
ENGLISH_PENN = Needs("penn", english=True)
DEPENDENCIES = Needs("dependencies")


def require_of(traits: CorpusTraits, family: str, needs: Needs) -> None:
    """Refuse a family that was asked for and cannot apply."""
    if why := needs.unmet_by(traits):
        found = "" if why == CORRECTIONS else f", and the corpus is {traits.description}"
        raise NldError(f"the family {family!r} needs {why}{found}")
