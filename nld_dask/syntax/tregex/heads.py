"""Each phrase's head child, by the table of Collins (1999, appendix A)."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from nld_dask.base.arrays import Flags, Ints
from nld_dask.base.jit import helper, kernel
from nld_dask.syntax.trees.forest import NO_NODE
from nld_dask.syntax.trees.universal import TAGS
from nld_dask.syntax.tregex.relations import Links

# A rule lists labels, the most wanted first. `<` looks for those that follow it from the left, and
# `>` from the right. Labels joined by `|` are wanted equally. If none is there, the head is the
# child at which the last search began.
_NOUN_PHRASE = "> NN|NNP|NNPS|NNS|NX|POS|JJR < NP > $|ADJP|PRN CD JJ|JJS|RB|QP"
_RULES = {
    "ADJP": "< NNS QP NN $ ADVP JJ VBN VBG ADJP JJR NP JJS DT FW RBR RBS SBAR RB",
    "ADVP": "> RB RBR RBS FW ADVP TO CD JJR JJ IN NP JJS NN",
    "CONJP": "> CC RB IN",
    "FRAG": ">",
    "INTJ": "<",
    "LST": "> LS :",
    "NAC": "< NN NNS NNP NNPS NP NAC EX $ CD QP PRP VBG JJ JJS JJR ADJP FW",
    "NML": _NOUN_PHRASE,
    "NP": _NOUN_PHRASE,
    "PP": "> IN TO VBG VBN RP FW",
    "PRN": "<",
    "PRT": "> RP",
    "QP": "< $ IN NNS NN JJ RB DT CD NCD QP JJR JJS",
    "RRC": "> VP NP ADVP ADJP PP",
    "S": "< TO IN VP S SBAR ADJP UCP NP",
    "SBAR": "< WHNP WHPP WHADVP WHADJP IN DT S SQ SINV SBAR FRAG",
    "SBARQ": "< SQ S SINV SBARQ FRAG",
    "SINV": "< VBZ VBD VBP VB MD VP S SINV ADJP NP",
    "SQ": "< VBZ VBD VBP VB MD VP SQ",
    "UCP": ">",
    "VP": "< TO VBD VBN MD VBZ VB VBG VBP VP ADJP NN NNS NP",
    "WHADJP": "< CC WRB JJ ADJP",
    "WHADVP": "> CC WRB",
    "WHNP": "< WDT WP WP$ WHADJP WHPP WHNP",
    "WHPP": "> IN TO FW",
    "X": ">",
}
# In a tree made from dependencies, a node's own word is its only child with a universal tag.
_OTHERWISE = "< " + "|".join(TAGS)
_CONJUNCTIONS = ("CC", "CONJP")
_PUNCTUATION = ("''", "``", "-LRB-", "-RRB-", ".", ":", ",")
_UNWANTED = 200


def find_heads(links: Links, categories: Sequence[str]) -> None:
    """Fill in `links.head`, given each label's basic category."""
    rules = [*_RULES.values(), _OTHERWISE]
    row = {label: at for at, label in enumerate(_RULES)}
    _find_heads(
        links,
        np.array([row.get(name, len(row)) for name in categories], np.int32),
        np.array(
            [[ranks.get(name, rest) for name in categories] for ranks, rest in map(_ranks, rules)],
            np.int32,
        ),
        np.array([name in _CONJUNCTIONS for name in categories], bool),
        np.array([name in _PUNCTUATION for name in categories], bool),
    )


@cache
def _ranks(rule: str) -> tuple[dict[str, int], int]:
    """The rank of each label that a rule names, and of the rest. It is odd if ties go right."""
    ranks: dict[str, int] = {}
    from_right = False
    for place, item in enumerate(rule.split()):
        if item in ("<", ">"):
            from_right = item == ">"
        else:
            ranks |= dict.fromkeys(item.split("|"), 2 * place + from_right)
    return ranks, _UNWANTED + from_right


@kernel
def _find_heads(
    links: Links, rule: Ints, ranks: Ints, is_conjunction: Flags, is_punctuation: Flags
) -> None:
    """Choose each phrase's head child by the ranks of Collins (1999, appendix A)."""
    for node in range(len(links.end)):
        head = links.last[node]
        if head > node + 1:
            child, best = node + 1, _UNWANTED + 2
            while child < links.end[node]:
                rank = ranks[rule[links.symbol[node]], links.symbol[child]]
                if rank < best + rank % 2:
                    head, best = child, rank
                child = links.end[child]
            if best < _UNWANTED:
                head = _first_conjunct(links, head, is_conjunction, is_punctuation)
        links.head[node] = head


@helper
def _first_conjunct(links: Links, head: int, is_conjunction: Flags, is_punctuation: Flags) -> int:
    """Move a head that follows a conjunction to the conjunct before it.

    As in Tregex, it does not if punctuation comes before the conjunction.
    """
    conjunction = links.previous[head]
    if conjunction == NO_NODE or not is_conjunction[links.symbol[conjunction]]:
        return head
    conjunct: int = links.previous[conjunction]
    return head if conjunct == NO_NODE or is_punctuation[links.symbol[conjunct]] else conjunct
