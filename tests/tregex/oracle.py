"""Tregex by its definitions, on linked nodes, and random patterns with their plain meanings.

A meaning is a generator: given a node and the names so far, it yields each way that it holds.
"""

import re


class Node:
    def __init__(self, tree, parent=None, before=0):
        self.parent, self.first = parent, before
        self.text = tree if isinstance(tree, str) else tree.label()
        self.children, self.stop = [], before + isinstance(tree, str)
        for child in [] if isinstance(tree, str) else tree:
            self.children.append(Node(child, self, self.stop))
            self.stop = self.children[-1].stop
        self.below = [node for child in self.children for node in (child, *child.below)]

    @property
    def tree(self):
        return self.parent.tree if self.parent else [self, *self.below]


def repeated(step, through=lambda node: True):
    def holds(a, b):
        between = (node for node in a.tree if step(a, node) and through(node))
        return step(a, b) or any(holds(node, b) for node in between)

    return holds


def reverse(relation):
    return lambda a, b: relation(b, a)


def nth(number, among=lambda node: node.children):
    return lambda a, b: b in among(a)[number - (number > 0) :][:1] and len(among(a)) >= abs(number)


def words_below(node):
    return [below for below in node.below if not below.children]


def has_child(a, b):
    return b.parent is a


def has_only_child(a, b):
    return a.children == [b]


def has_head(a, b):
    """Collins's rules for the few labels that the random trees have."""
    order = {"S": ["VP", "S"], "VP": ["VB", "VP", "NN"]}.get(a.text, [])
    wanted = [child for label in order for child in a.children if child.text == label]
    return b in (wanted + a.children)[:1]


def touches(a, b):
    return a.stop == b.first


def are_sisters(a, b):
    return a is not b and a.parent is b.parent


RELATIONS = {
    "$": are_sisters,
    "==": lambda a, b: a is b,
    "<=": lambda a, b: a is b or has_child(a, b),
    ":": lambda a, b: True,
    "<<<": lambda a, b: b in words_below(a),
    "<<<2": nth(2, lambda node: words_below(node) or [node]),
    "<<<-1": nth(-1, lambda node: words_below(node) or [node]),
}
for signs, reversed_signs, relation in [
    ("<", ">", has_child),
    ("<<", ">>", repeated(has_child)),
    ("<, <1", ">, >1", nth(1)),
    ("<2", ">2", nth(2)),
    ("<- <` <-1", ">- >` >-1", nth(-1)),
    ("<-2", ">-2", nth(-2)),
    ("<<,", ">>,", repeated(nth(1))),
    ("<<- <<`", ">>- >>`", repeated(nth(-1))),
    ("<:", ">:", has_only_child),
    ("<<:", ">>:", repeated(has_only_child)),
    ("<#", ">#", has_head),
    ("<<#", ">>#", repeated(has_head)),
    (".", ",", touches),
    ("..", ",,", lambda a, b: a.stop <= b.first),
    ("$+ $.", "$- $,", lambda a, b: are_sisters(a, b) and touches(a, b)),
    ("$++ $..", "$-- $,,", lambda a, b: are_sisters(a, b) and a.stop <= b.first),
]:
    RELATIONS |= dict.fromkeys(signs.split(), relation)
    RELATIONS |= dict.fromkeys(reversed_signs.split(), reverse(relation))
CHAINS = {"<+": has_child, ">+": reverse(has_child), ".+": touches, ",+": reverse(touches)}

PHRASES, TAGS, WORDS = ("S", "VP"), ("NN", "VB"), ("go", "got", "S")


def random_description(rng):
    names = rng.sample([*PHRASES, *TAGS, *WORDS], rng.choice([1, 2, 4]))
    expression = rng.choice(["^V", "o", "^.$", "[Pt]$"])
    return rng.choice(
        [
            ("__", lambda node: True),
            ("__", lambda node: True),
            ("|".join(names), lambda node: node.text in names),
            ("!" + "|".join(names), lambda node: node.text not in names),
            (f"/{expression}/", lambda node: re.search(expression, node.text)),
            (f"!/{expression}/", lambda node: not re.search(expression, node.text)),
        ]
    )


def random_node(rng, depth, names):
    """The text and meaning of a node with its conditions. It adds any new name to `names`."""
    text, fits = random_description(rng)
    draw, old, new = rng.random(), rng.choice(names or [None]), f"n{rng.randrange(10**9)}"
    if old and draw < 0.2:
        text, meaning = f"={old}", lambda node, known: [known] * (known[old] is node)
    elif old and draw < 0.35:
        text, meaning = f"~{old}", lambda node, known: [known] * (known[old].text == node.text)
    elif draw < 0.7:
        text, meaning = (
            f"{text}={new}",
            lambda node, known: [known | {new: node}] * bool(fits(node)),
        )
        names.append(new)
    else:
        text, meaning = text, lambda node, known: [known] * bool(fits(node))
    if depth == 0:
        return text, meaning
    condition, holds = random_condition(rng, depth - 1, names)
    return f"({text} {condition})", both(meaning, holds)


def both(first, second):
    return lambda node, known: (last for more in first(node, known) for last in second(node, more))


def random_condition(rng, depth, names):
    draw = rng.random() if depth else 1
    if draw < 0.35:
        (left, first), (right, second) = (random_condition(rng, depth - 1, names) for _ in "ab")
        return f"{left}{rng.choice([' ', ' & '])}{right}", both(first, second)
    if draw < 0.45:
        (left, first), (right, second) = (random_condition(rng, depth - 1, names[:]) for _ in "ab")
        return f"[{left} | {right}]", lambda node, known: [
            *first(node, known),
            *second(node, known),
        ]
    if draw < 0.55:
        new = f"n{rng.randrange(10**9)}"
        signs, (text, fits) = rng.sample(list(RELATIONS), 2), random_description(rng)
        names.append(new)
        return (
            "[" + " | ".join(f"{sign} {text}={new}" for sign in signs) + "]",
            lambda node, known: [
                known | {new: other}
                for other in node.tree
                if fits(other) and any(RELATIONS[sign](node, other) for sign in signs)
            ],
        )
    if draw < 0.7:
        text, holds = random_condition(rng, depth - 1, names[:])
        return f"![{text}]", lambda node, known: [known] * (not list(holds(node, known)))
    if rng.random() < 0.2:
        sign, (through, is_link) = rng.choice(list(CHAINS)), random_description(rng)
        sign, related = f"{sign}({through})", repeated(CHAINS[sign], is_link)
    else:
        sign = rng.choice([*RELATIONS, *["<", ">", "<<", "$", ".."] * 4])
        related = RELATIONS[sign]
    text, fits = random_node(rng, rng.randint(0, depth), names)
    return (
        f"{sign} {text}",
        lambda node, known: (
            more for other in node.tree if related(node, other) for more in fits(other, known)
        ),
    )


def matches(meaning, trees):
    """Each match's number among the forest's nodes, and whether it is on a word."""
    found, number = [], -1
    for node in (node for tree in trees for node in Node(tree).tree):
        number += bool(node.children)
        if any(True for _ in meaning(node, {})):
            found.append((number, not node.children))
    return found
