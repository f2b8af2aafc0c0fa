"""Random trees over few symbols, so that productions and fragments recur."""

from hypothesis import strategies as st
from nltk import Tree


def subtrees(labels=("S", "NP", "VP", "SBAR"), tags=("DT", "NN"), words=("the", "dog"), size=10):
    preterminals = st.builds(
        lambda tag, word: Tree(tag, [word]), st.sampled_from(tags), st.sampled_from(words)
    )
    return st.recursive(
        preterminals,
        lambda children: st.builds(
            Tree, st.sampled_from(labels), st.lists(children, min_size=1, max_size=4)
        ),
        max_leaves=size,
    )


def trees(**symbols):
    """NLTK trees under ROOT."""
    return subtrees(**symbols).map(lambda tree: Tree("ROOT", [tree]))


def random_tree(rng, depth=4, labels="AB", words="xy"):
    """One NLTK tree under ROOT, from a `random.Random`."""

    def grow(depth):
        if depth == 0 or rng.random() < 0.25:
            return Tree(rng.choice("PQ"), [rng.choice(words)])
        return Tree(rng.choice(labels), [grow(depth - 1) for _ in range(rng.choice([1, 2, 2]))])

    return Tree("ROOT", [grow(depth)])


def flat(tree):
    """A tree or a fragment on one line, in the project's notation."""
    if isinstance(tree, str):
        return tree
    return f"({tree.label()} {' '.join(map(flat, tree))})"
