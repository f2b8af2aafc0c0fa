import contextlib
import random
import re

import pytest

from nld_dask.base.errors import NldError
from nld_dask.syntax.trees import from_brackets
from nld_dask.syntax.tregex import Pattern


@pytest.mark.parametrize(
    ("marked", "reason"),
    [
        ("NP <▶", "expected a label"),
        ("NP ▶DT", "expected a relation"),
        ("NP < ▶(DT < the", "never closed"),
        ("NP < DT▶)", "closes nothing"),
        ("NP [< DT▶)", "expected `]`"),
        ("NP < ▶,", "write /^,$/"),
        ("NP < ▶/^NN", "no closing `/`"),
        ("NP < /▶*N/", "in a regular expression"),
        ("NP ▶<0 DT", "counted from 1"),
        ("VP <+(VP ▶< VB) NP", "only labels"),
        ("NP < !▶(DT)", "write `!<`"),
        ("NP < DT |▶", "expected a label"),
        ("NP < NN ▶| NNS", "write no spaces"),
        ("NP < ▶=a", "no node before this"),
        ("NP !< DT=a < ▶=a", "outside a negation"),
        ("NP=a < NP▶=a", "names another node"),
        ("NP [< DT=a | < JJ] < ▶=a", "only some of the alternatives"),
        ("/N(P)/▶#2%x", "no group 2"),
        ("(NP < DT)▶=a", "straight after a label"),
        ("NP <... ▶DT", "list of children"),
    ],
)
def test_an_error_points_at_the_place(marked, reason):
    with pytest.raises(NldError, match=re.escape(reason)) as caught:
        Pattern(marked.replace("▶", ""))
    assert f"character {marked.index('▶') + 1} ({marked})" in str(caught.value)


@pytest.mark.parametrize(
    ("text", "reason"),
    [(" ", "empty"), ("(" * 5000, "nested more than"), ("S" + " < S" * 9000, "characters")],
)
def test_limits(text, reason):
    with pytest.raises(NldError, match=reason):
        Pattern(text)


def test_the_deepest_nesting_works():
    forest = from_brackets(["(S " * 60 + "(NN x)" + ")" * 60])
    assert len(Pattern("S" + " < S | < NP < (S" * 50 + ")" * 50).matches(forest)) == 59


def test_any_text_is_a_pattern_or_a_plain_error():
    signs = [*"()[]{}<>$.,:;!?|&@#%=~/\\-+012 ", "NP", "__", " < ", "=a", "<+(", "/N/", "<..."]
    forest, rng, read = from_brackets(["(S (NP (NN x)) (NP (NN y)))"]), random.Random(0), 0
    for _ in range(3000):
        with contextlib.suppress(NldError):
            Pattern("NP" + "".join(rng.choices(signs, k=rng.randint(1, 6)))).matches(forest)
            read += 1
    assert read > 50
