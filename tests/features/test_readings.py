"""What some features are in words. `tests/search/test_commonest.py` goes through real texts."""

import pytest

from nld_dask.features.recipe import FAMILIES

READINGS = {
    "btsg": {
        "(S (ADVP (RB )) (S|<> (, ,) (S|<> )))": "a clause that opens with an adverb, then a comma",
        "(S (NP ) (VP ))": "a clause made of just a subject, then a verb phrase",
        "(S|<> (VP ) (. .))": "a clause that ends with a verb phrase, then a full stop",
        "(S|<> (NP ) (S|<> ))": "a noun phrase, in the middle of a clause",
        "(ROOT (S (CC but) (S|<> )))": "a sentence that opens with “but”",
        "(NP (DT the) (NP|<> ))": "a noun phrase that starts with “the”, and has at least two more "
        "parts",
        "(PP (TO to) (NP (NP (DT ) (NP|<> )) (PP )))": "a prepositional phrase made of “to” + "
        "longer noun phrase that starts with a determiner, modified by a prepositional phrase",
        "(NP (NP ) (SBAR (WHNP (WDT that)) (S (VP ))))": "a noun phrase modified by a relative "
        "clause with “that” as subject",
        "(NP (NP (DT the) (NN UNK)) (PP (IN of) (NP )))": "“the” + singular noun, modified by "
        "“of” + noun phrase",
        "(NP|<> (CC or) (NP ))": "“or” + noun phrase, at the end of a longer noun phrase",
        "(PP (IN ) (NP (DT the) (NNS UNK)))": "a prepositional phrase made of a preposition + "
        "“the” + plural noun",
        "(VP (VBP do) (VP|<> (RB n't) (VP )))": "a verb phrase made of “don't” + verb phrase",
        "(SBAR (S ))": "a subordinate clause with no linking word",
        "(VBD UNK)": "a lexical past-tense verb",
        "(WDT that)": "“that” as a relative or question word",
        "(: :)": "a colon",
        "(nsubj (det (DET la)) (NOUN UNK))": "a subject made of “la” as determiner + noun",
    },
    "pr^*": {
        'PP ← IN → "of"': "“of” as a preposition, directly in a prepositional phrase",
        "S → NP VP": "a sentence made of just a subject, then a verb phrase, with no final stop",
    },
    "syn_h": {"DT → NNS": "a determiner just before a plural noun, in the same phrase"},
    "syn_v*": {'NP ← NNS ← "cats"': "“cats” as a plural noun, directly in a noun phrase"},
    "function-ngrams": {
        "of the NNS-tions": "“of the”, then a plural noun in -tions",
        "the NNS": "“the”, then a plural noun (no common suffix)",
        "<s> NN ,": "a sentence that opens with a singular noun, then a comma",
    },
    "function-pairs": {"not … but": "“not”, then “but”, with one or two words or marks between"},
    "token-ngrams": {"! </s>": "a sentence that ends with an exclamation mark"},
    "char-4grams": {"ing␣": "the characters “ing” before a space"},
    "spelling": {
        "DOUBLED": "doubles a letter",
        "m → n / _f": "writes “n” for “m” before “f”",
        "VOWEL → VOWEL": "writes the wrong vowel",
        "e → ∅ / _#": "leaves out “e” at the end of a word",
    },
    "morphology": {"NOUN Case=Acc,Dat|Odd=Yes": "a noun (accusative or dative, marked “Odd=Yes”)"},
}


@pytest.mark.parametrize("family", READINGS)
def test_readings(family):
    described = {name: FAMILIES[family].describe(name) for name in READINGS[family]}
    assert described == READINGS[family]
