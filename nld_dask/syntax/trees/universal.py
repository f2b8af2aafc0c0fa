"""The tags and relations of Universal Dependencies, and what they mean."""

TAGS = {
    "ADJ": "adjective",
    "ADP": "preposition or postposition",
    "ADV": "adverb",
    "AUX": "auxiliary verb",
    "CCONJ": "coordinating conjunction",
    "DET": "determiner",
    "INTJ": "interjection",
    "NOUN": "noun",
    "NUM": "number",
    "PART": "particle",
    "PRON": "pronoun",
    "PROPN": "name",
    "PUNCT": "punctuation mark",
    "SCONJ": "subordinating conjunction",
    "SYM": "symbol",
    "VERB": "verb",
    "X": "unclassified word",
}

FUNCTION_TAGS = frozenset({"ADP", "AUX", "CCONJ", "DET", "PART", "PRON", "SCONJ"})
"""Masking keeps the words that have these tags. It keeps punctuation whatever its tag."""

TOP = "root"
"""The relation of the word that has no head."""

RELATIONS = {
    "acl": "clause that describes a noun",
    "advcl": "adverbial clause",
    "advmod": "adverbial modifier",
    "amod": "attributive adjective",
    "appos": "apposition",
    "aux": "auxiliary",
    "case": "preposition or case marker",
    "cc": "coordinator",
    "ccomp": "complement clause",
    "clf": "classifier",
    "compound": "part of a compound",
    "conj": "conjunct",
    "cop": "copula",
    "csubj": "clause as subject",
    "dep": "unclassified dependent",
    "det": "determiner",
    "discourse": "discourse marker",
    "dislocated": "dislocated phrase",
    "expl": "expletive or reflexive marker",
    "fixed": "part of a fixed expression",
    "flat": "part of a name or date",
    "goeswith": "part of a wrongly split word",
    "iobj": "indirect object",
    "list": "item of a list",
    "mark": "subordinator",
    "nmod": "noun phrase that modifies a noun",
    "nsubj": "subject",
    "nummod": "numeral modifier",
    "obj": "object",
    "obl": "oblique phrase",
    "orphan": "remnant of an ellipsis",
    "parataxis": "loosely joined clause",
    "punct": "punctuation",
    "reparandum": "false start",
    TOP: "head of the sentence",
    "vocative": "form of address",
    "xcomp": "complement with no subject of its own",
}

_SUBTYPES = {
    "acl:relcl": "relative clause",
    "aux:pass": "passive auxiliary",
    "aux:tense": "auxiliary of tense",
    "det:poss": "possessive determiner",
    "expl:pv": "pronoun of a reflexive verb",
    "flat:name": "part of a name",
    "nmod:poss": "possessor",
    "nsubj:pass": "subject of a passive",
    "obl:agent": "agent of a passive",
    "obl:arg": "oblique argument",
}


def universal_meaning(label: str) -> str | None:
    """What a tag or a relation means. A rare subtype means what its relation does."""
    return TAGS.get(label) or _SUBTYPES.get(label) or RELATIONS.get(label.partition(":")[0])
