"""The same texts about other things: with their nouns, or their places, swapped for others."""

import random
import re
from itertools import chain

import nld_dask
from nld_dask.syntax.trees import function_words

# Model-written: a country, its adjective and its cities, for each language of FCE-14.
_PLACES = [
    place.split()
    for place in (
        "Catalonia Catalan Barcelona Girona Tarragona",
        "China Chinese Beijing Shanghai Taiwan",
        "France French Paris Lyon Marseille",
        "Germany German Berlin Munich Hamburg",
        "Switzerland Swiss Zurich Geneva Bern",
        "Greece Greek Athens Thessaloniki Crete",
        "Italy Italian Rome Milan Venice",
        "Japan Japanese Tokyo Osaka Kyoto",
        "Korea Korean Seoul Pusan Inchon",
        "Poland Polish Warsaw Cracow Gdansk",
        "Portugal Portuguese Lisbon Oporto Coimbra",
        "Brazil Brazilian Rio Salvador Brasilia",
        "Russia Russian Moscow Petersburg Siberia",
        "Spain Spanish Madrid Seville Valencia",
        "Mexico Mexican Cancun Acapulco Guadalajara",
        "Thailand Thai Bangkok Phuket Pattaya",
        "Turkey Turkish Istanbul Ankara Izmir",
    )
]
_WORD = re.compile(r"[^\W\d_]+")


def swapped(texts, seed=0):
    rng, kept = random.Random(seed), function_words()
    nouns = [
        {
            word: tag
            for tree in trees
            for word, tag in tree.pos()
            if tag.startswith("NN") and word.isalpha() and word.lower() not in kept
        }
        for trees in nld_dask.parse(texts)
    ]
    pools = {}
    for own in nouns:
        for word, tag in own.items():
            pools.setdefault(_kind(word, tag), []).append(word)
    other_nouns = [
        {word: rng.choice(pools[_kind(word, tag)]) for word, tag in own.items()} for own in nouns
    ]
    other_places = [_moved(rng.randrange(1, len(_PLACES))) for _ in texts]
    return {
        "every noun": list(map(_replaced, texts, other_nouns)),
        "places and nationalities": list(map(_replaced, texts, other_places)),
    }


def _kind(word, tag):
    """A noun gives way to one of the same number and case, and `a` or `an` still fits."""
    return tag, word.isupper(), word.istitle(), word[0].lower() in "aeiou"


def _moved(step):
    others = _PLACES[step:] + _PLACES[:step]
    pairs = zip(chain(*_PLACES), chain(*others), strict=True)
    return {case(old): case(new) for old, new in pairs for case in (str, str.upper)}


def _replaced(text, words):
    return _WORD.sub(lambda word: words.get(word[0], word[0]), text)
