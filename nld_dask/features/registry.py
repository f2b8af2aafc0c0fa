"""The feature families that a job can name."""

from collections.abc import Mapping
from typing import Any

from nld_dask.features.family import Family
from nld_dask.features.feng import FENG_FAMILIES
from nld_dask.features.fragments import BayesianGrammar, CfgRules, DoubleDopGrammar
from nld_dask.features.ngrams import NGRAM_FAMILIES
from nld_dask.features.spelling import SpellingSlips
from nld_dask.settings import unknown

FAMILIES: dict[str, Family] = {
    "cfg": CfgRules(),
    "2dop": DoubleDopGrammar(),
    "btsg": BayesianGrammar(),
    **FENG_FAMILIES,
    **NGRAM_FAMILIES,
    "spelling": SpellingSlips(),
}


def make_family(name: str, settings: Mapping[str, Any]) -> Family:
    """The family of that name, or the one that `like` names, with some settings changed."""
    changes = dict(settings)
    like = changes.pop("like", name)
    if not isinstance(like, str) or like not in FAMILIES:
        raise ValueError(unknown("feature family", str(like), FAMILIES))
    return type(FAMILIES[like]).model_validate(FAMILIES[like].model_dump() | changes)
