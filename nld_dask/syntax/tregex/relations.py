"""The relations between nodes. Each is a walk: one move to its first node, and one to each next."""

from typing import NamedTuple

from nld_dask.base.arrays import Flags, Ints
from nld_dask.base.jit import helper
from nld_dask.syntax.trees.forest import NO_NODE


class Links(NamedTuple):
    """A forest in preorder in which each word is a node too, as it is to Tregex.

    A link that a node lacks is `NO_NODE`.
    """

    symbol: Ints
    """An index into the forest's labels followed by its words."""
    end: Ints
    parent: Ints
    previous: Ints
    """The sister just before."""
    last: Ints
    """The last child."""
    head: Ints
    """The head child."""


class Walk(NamedTuple):
    """What a move may need to know, besides the node that it leaves."""

    source: int
    """The node whose relatives are sought."""
    root: int
    number: int
    """For a numbered relation, its number. For a chain, the row of `accepted` for its links."""
    row: int
    """For a chain of neighbours in the text, its row of `reached`."""


(
    STOP,
    STAY,
    PARENT,
    FIRST_CHILD,
    LAST_CHILD,
    ONLY_CHILD,
    HEAD_CHILD,
    NTH_CHILD,
    PARENT_OF_FIRST,
    PARENT_OF_LAST,
    PARENT_OF_ONLY,
    PARENT_OF_HEAD,
    PARENT_OF_NTH,
    NEXT_SISTER,
    PREVIOUS_SISTER,
    OTHER_SISTER,
    NEXT_CHILD,
    NEXT_BELOW,
    NEXT_WORD_BELOW,
    NTH_WORD,
    JUST_AFTER,
    JUST_BEFORE,
    TOP,
    NEXT_IN_TREE,
    EARLIER,
    CHAIN_DOWN,
    CHAIN_UP,
    CHAIN_FORWARD,
    CHAIN_BACK,
) = range(29)

RELATIONS = {
    "<": (FIRST_CHILD, NEXT_SISTER),
    ">": (PARENT, STOP),
    "<<": (FIRST_CHILD, NEXT_BELOW),
    ">>": (PARENT, PARENT),
    "<,": (FIRST_CHILD, STOP),
    ">,": (PARENT_OF_FIRST, STOP),
    "<<,": (FIRST_CHILD, FIRST_CHILD),
    ">>,": (PARENT_OF_FIRST, PARENT_OF_FIRST),
    **dict.fromkeys(("<-", "<`"), (LAST_CHILD, STOP)),
    **dict.fromkeys((">-", ">`"), (PARENT_OF_LAST, STOP)),
    **dict.fromkeys(("<<-", "<<`"), (LAST_CHILD, LAST_CHILD)),
    **dict.fromkeys((">>-", ">>`"), (PARENT_OF_LAST, PARENT_OF_LAST)),
    "<:": (ONLY_CHILD, STOP),
    ">:": (PARENT_OF_ONLY, STOP),
    "<<:": (ONLY_CHILD, ONLY_CHILD),
    ">>:": (PARENT_OF_ONLY, PARENT_OF_ONLY),
    "<#": (HEAD_CHILD, STOP),
    ">#": (PARENT_OF_HEAD, STOP),
    "<<#": (HEAD_CHILD, HEAD_CHILD),
    ">>#": (PARENT_OF_HEAD, PARENT_OF_HEAD),
    "<<<": (NEXT_WORD_BELOW, NEXT_WORD_BELOW),
    "$": (OTHER_SISTER, OTHER_SISTER),
    **dict.fromkeys(("$+", "$."), (NEXT_SISTER, STOP)),
    **dict.fromkeys(("$-", "$,"), (PREVIOUS_SISTER, STOP)),
    **dict.fromkeys(("$++", "$.."), (NEXT_SISTER, NEXT_SISTER)),
    **dict.fromkeys(("$--", "$,,"), (PREVIOUS_SISTER, PREVIOUS_SISTER)),
    ".": (JUST_AFTER, FIRST_CHILD),
    ",": (JUST_BEFORE, LAST_CHILD),
    "..": (JUST_AFTER, NEXT_IN_TREE),
    ",,": (EARLIER, EARLIER),
    "==": (STAY, STOP),
    "<=": (STAY, NEXT_CHILD),
    ":": (TOP, NEXT_IN_TREE),
}
NUMBERED = {"<": (NTH_CHILD, STOP), ">": (PARENT_OF_NTH, STOP), "<<<": (NTH_WORD, STOP)}
CHAINS = {
    "<+": (FIRST_CHILD, CHAIN_DOWN),
    ">+": (PARENT, CHAIN_UP),
    ".+": (JUST_AFTER, CHAIN_FORWARD),
    ",+": (JUST_BEFORE, CHAIN_BACK),
}


@helper
def moved(links: Links, move: int, node: int, walk: Walk, accepted: Flags, reached: Ints) -> int:
    """Where a move from a node leads, or `NO_NODE`."""
    end = links.end
    if move == STOP:
        return NO_NODE
    if move == STAY:
        return node
    if move == PARENT:
        return _at(links.parent, node)
    if move == FIRST_CHILD:
        return _below(node + 1, end[node])
    if move == LAST_CHILD:
        return _at(links.last, node)
    if move == ONLY_CHILD:
        return node + 1 if links.last[node] == node + 1 else NO_NODE
    if move == HEAD_CHILD:
        return _at(links.head, node)
    if move == NTH_CHILD:
        return _nth_child(links, node, walk.number)
    if move == NEXT_SISTER:
        return _next_sister(links, node)
    if move == PREVIOUS_SISTER:
        return _at(links.previous, node)
    if move == OTHER_SISTER:
        return _other_sister(links, node, walk.source)
    if move == NEXT_CHILD:
        return _below(node + 1 if node == walk.source else end[node], end[walk.source])
    if move == NEXT_BELOW:
        return _below(node + 1, end[walk.source])
    if move == NEXT_WORD_BELOW:
        return _nth_word(links, node + 1, end[walk.source], 1)
    if move == NTH_WORD:
        return _nth_word(links, node, end[node], walk.number)
    if move == JUST_AFTER:
        return _below(end[node], end[walk.root])
    if move == JUST_BEFORE:
        return _at(links.previous, _highest_starting_at(links, node))
    if move == TOP:
        return walk.root
    if move == NEXT_IN_TREE:
        return _below(node + 1, end[walk.root])
    if move == EARLIER:
        return _earlier(links, node, walk)
    if move >= CHAIN_DOWN:
        return _along_chain(
            links, move, node, walk, accepted[walk.number, links.symbol[node]], reached
        )
    return _parent_if(links, move, node, walk.number)


@helper
def _at(link: Ints, node: int) -> int:
    found: int = link[node]
    return found


@helper
def _below(node: int, stop: int) -> int:
    return node if node < stop else NO_NODE


@helper
def _next_sister(links: Links, node: int) -> int:
    parent = links.parent[node]
    return NO_NODE if parent == NO_NODE else _below(links.end[node], links.end[parent])


@helper
def _other_sister(links: Links, node: int, source: int) -> int:
    """The next sister of `source`: its later sisters come first, and then the earlier ones."""
    if node < source:
        return _at(links.previous, node)
    later = _next_sister(links, node)
    return _at(links.previous, source) if later == NO_NODE else later


@helper
def _nth_child(links: Links, node: int, number: int) -> int:
    child = _below(node + 1, links.end[node]) if number > 0 else _at(links.last, node)
    for _ in range(abs(number) - 1):
        if child == NO_NODE:
            break
        child = _next_sister(links, child) if number > 0 else _at(links.previous, child)
    return child


@helper
def _parent_if(links: Links, move: int, node: int, number: int) -> int:
    """A node's parent, if the node is the kind of child that the move names."""
    parent = _at(links.parent, node)
    if parent == NO_NODE:
        return NO_NODE
    is_first, is_last = node == parent + 1, node == links.last[parent]
    if move == PARENT_OF_FIRST:
        fits = is_first
    elif move == PARENT_OF_LAST:
        fits = is_last
    elif move == PARENT_OF_ONLY:
        fits = is_first and is_last
    elif move == PARENT_OF_HEAD:
        fits = node == links.head[parent]
    else:
        fits = node == _nth_child(links, parent, number)
    return parent if fits else NO_NODE


@helper
def _nth_word(links: Links, first: int, stop: int, number: int) -> int:
    node, left = first if number > 0 else stop - 1, abs(number)
    while first <= node < stop:
        left -= links.last[node] == NO_NODE
        if left == 0:
            return node
        node += 1 if number > 0 else -1
    return NO_NODE


@helper
def _highest_starting_at(links: Links, node: int) -> int:
    """The highest node with the same first word."""
    while node > 0 and links.parent[node] == node - 1:
        node -= 1
    return node


@helper
def _earlier(links: Links, node: int, walk: Walk) -> int:
    """The node before this one in preorder, passing over those above the source."""
    for earlier in range(node - 1, walk.root, -1):
        if links.end[earlier] <= walk.source:
            return earlier
    return NO_NODE


@helper
def _along_chain(
    links: Links, move: int, node: int, walk: Walk, is_link: bool, reached: Ints
) -> int:
    """The next node of a chain, which goes on through `node` only if that `is_link`.

    A chain in the text can branch, since a word and the phrases above it start together and end
    apart. So each gap between words that it reaches is marked with the source in `reached`, at the
    highest node that starts there, and the gaps are visited in order.
    """
    if move == CHAIN_DOWN:
        return _below(node + 1 if is_link else links.end[node], links.end[walk.source])
    if move == CHAIN_UP:
        return _at(links.parent, node) if is_link else NO_NODE
    is_forward = move == CHAIN_FORWARD
    if is_link:
        gap = links.end[node] if is_forward else _highest_starting_at(links, node)
        reached[walk.row, gap - walk.root] = walk.source
    if links.last[node] != NO_NODE:
        return node + 1 if is_forward else _at(links.last, node)
    gap = node + 1 if is_forward else node
    while walk.root < gap < links.end[walk.root]:
        if reached[walk.row, gap - walk.root] == walk.source:
            return gap if is_forward else _at(links.previous, gap)
        gap += 1 if is_forward else -1
    return NO_NODE
