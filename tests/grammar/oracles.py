"""The definitions, written plainly over NLTK trees."""

from collections import Counter
from itertools import combinations

from nltk import Tree

from tests.random_trees import flat


def production(node):
    return node.label(), tuple(c if isinstance(c, str) else (c.label(),) for c in node)


def common(one, other):
    if isinstance(one, str):
        return one
    if production(one) != production(other):
        return Tree(one.label(), [])
    return Tree(one.label(), list(map(common, one, other)))


def matches(fragment, node):
    if isinstance(fragment, str) or len(fragment) == 0:
        return True
    return production(fragment) == production(node) and all(map(matches, fragment, node))


def count(fragment, trees):
    return sum(matches(fragment, node) for tree in trees for node in tree.subtrees())


def doubledop(trees):
    nodes = []
    for number, tree in enumerate(trees):
        nodes.append((number, ("root", number), tree))
        for parent in tree.subtrees():
            for place, child in enumerate(parent):
                if isinstance(child, Tree):
                    nodes.append((number, (production(parent), place), child))
    by_production = {}
    for entry in nodes:
        by_production.setdefault(production(entry[2]), []).append(entry)
    grammar = {}
    for group in by_production.values():
        for (tree, context, one), (other_tree, other_context, other) in combinations(group, 2):
            if tree != other_tree and context != other_context:
                fragment = common(one, other)
                if flat(fragment) not in grammar:
                    grammar[flat(fragment)] = sum(matches(fragment, node) for *_, node in group)
    return grammar


def derivations_probability(trees, flags, alpha, stop):
    """The probability of the derivations that flags give, one flag a node in preorder."""
    nodes = [node for tree in trees for node in tree.subtrees()]
    is_root = {id(node): flag for node, flag in zip(nodes, flags, strict=True)}
    rules, labels = Counter(map(production, nodes)), Counter(node.label() for node in nodes)

    def grow(node):
        base, children = rules[production(node)] / labels[node.label()], []
        for child in node:
            if isinstance(child, str):
                children.append(child)
            elif is_root[id(child)]:
                base *= stop
                children.append(Tree(child.label(), []))
            else:
                inner, inner_base = grow(child)
                base *= (1 - stop) * inner_base
                children.append(inner)
        return Tree(node.label(), children), base

    probability, seen, seen_labels = 1.0, Counter(), Counter()
    for node in nodes:
        if is_root[id(node)]:
            fragment, base = grow(node)
            probability *= (seen[flat(fragment)] + alpha * base) / (
                seen_labels[node.label()] + alpha
            )
            seen[flat(fragment)] += 1
            seen_labels[node.label()] += 1
    return probability, dict(seen)


def as_dict(table):
    grammar = dict(zip(table["fragment"].to_pylist(), table["count"].to_pylist(), strict=True))
    assert len(grammar) == len(table), "a fragment is listed twice"
    return grammar
