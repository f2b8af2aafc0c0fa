"""The definitions in docs/methods/style.md, written as plain recursion over NLTK trees."""

import itertools
import math
from collections import Counter

from nltk import Tree


def sentence_node(tree):
    wrapped = tree.label() == "ROOT" and len(tree) == 1 and isinstance(tree[0], Tree)
    return tree[0] if wrapped else tree


def phrases(node):
    return [child for child in node if isinstance(child, Tree)]


def top(node):
    return [child.label() for child in phrases(node)]


def has(node, labels):
    return node.label() in labels or any(has(child, labels) for child in phrases(node))


def type_i(sentence):
    if "S" in top(sentence):
        return "complex_compound" if has(sentence, {"SBAR"}) else "compound"
    if "VP" in top(sentence):
        return "complex" if has(sentence, {"SBAR"}) else "simple"
    return "other"


def type_ii(sentence):
    if "S" in top(sentence) and "VP" not in top(sentence):
        return type_ii(sentence[top(sentence).index("S")])
    for child in phrases(sentence):
        if has(child, {"S", "SBAR"}):
            return "loose" if child.label() == "VP" else "periodic"
    return "other"


def outline(sentence):
    return " ".join(top(sentence)) or sentence.label()


def deviation(values):
    mean = sum(values) / len(values)
    return math.sqrt(sum((value - mean) ** 2 for value in values) / len(values))


def topology(sentence):
    """Each measure's values, at all the places where it is taken."""
    leaves, heights, horizontal, vertical, widths = [], [], [], [], Counter()

    def visit(node, depth):
        widths[depth] += 1
        if isinstance(node, str):
            leaves.append(depth)
            return 0, 1
        below, words = zip(*(visit(child, depth + 1) for child in node), strict=True)
        if len(node) > 1:
            heights.append(max(below) + 1)
            horizontal.append(deviation(below))
            vertical.append(deviation(words))
        return max(below) + 1, sum(words)

    visit(sentence, 0)
    return {
        "leaf_height": leaves,
        "furcation_height": heights or [0],
        "level_width": list(widths.values()),
        "horizontal_imbalance": horizontal or [0],
        "vertical_imbalance": vertical or [0],
    }


def rules(node):
    children = phrases(node)
    if not children:
        return []
    rule = f"({node.label()} {' '.join(f'({child.label()} )' for child in children)})"
    return [rule, *(deeper for child in children for deeper in rules(child))]


def features(node, name, above=()):
    """Every occurrence of a feature of the named set, in the tree under this node."""
    shape, words = name.removesuffix("*"), name.endswith("*")
    is_word = isinstance(node, str)
    if is_word and not words:
        return
    if shape in ("syn_v", "syn_v+h"):
        yield " ← ".join([*above[-2:], spelt(node)])
    if shape == "syn_0":
        yield spelt(node)
    if is_word:
        return

    children = [spelt(child) for child in (node if words else phrases(node))]
    parent = "".join(f"{label} ← " for label in above[-1:])
    if children and shape == "pr":
        yield rules(node)[0] if phrases(node) else f"({node.label()} {node[0]})"
    if children and shape == "pr^":
        yield f"{parent}{node.label()} → {' '.join(children)}"
    if children and shape in ("syn_down", "syn_updown"):
        downwards = f"{node.label()} → {{{' '.join(sorted(set(children)))}}}"
        yield parent + downwards if shape == "syn_updown" else downwards
    if shape in ("syn_h", "syn_v+h"):
        for pair in itertools.pairwise(node):
            yield " → ".join(map(spelt, pair))
            if words and not all(map(phrases, pair)):
                yield " → ".join(spelt(side if phrases(side) else side[0]) for side in pair)
    for child in node:
        yield from features(child, name, (*above, node.label()))


def spelt(node):
    return f'"{node}"' if isinstance(node, str) else node.label()
