"""What treebanks' labels mean, for readers who do not know them by heart."""

from nld_dask.syntax.trees.universal import universal_meaning

MEANINGS = {
    "ROOT": "whole sentence",
    "S": "clause",
    "SBAR": "subordinate clause",
    "SBARQ": "wh-question",
    "SINV": "clause with inversion",
    "SQ": "yes/no question, or the body of a wh-question",
    "ADJP": "adjective phrase",
    "ADVP": "adverb phrase",
    "CONJP": "conjunction of several words",
    "FRAG": "incomplete clause",
    "INTJ": "interjection phrase",
    "LST": "list marker",
    "NAC": "modifier that is no constituent",
    "NML": "nominal modifier",
    "NP": "noun phrase",
    "NX": "head of a complex noun phrase",
    "PP": "prepositional phrase",
    "PRN": "parenthetical",
    "PRT": "verb particle",
    "QP": "quantity phrase",
    "RRC": "reduced relative clause",
    "UCP": "coordination of unlike phrases",
    "VP": "verb phrase",
    "WHADJP": "wh-adjective phrase",
    "WHADVP": "wh-adverb phrase",
    "WHNP": "wh-noun phrase",
    "WHPP": "wh-prepositional phrase",
    "X": "unclassified phrase",
    "CC": "coordinating conjunction",
    "CD": "number",
    "DT": "determiner",
    "EX": "existential there",
    "FW": "foreign word",
    "HYPH": "hyphen",
    "IN": "preposition or subordinator",
    "JJ": "adjective",
    "JJR": "comparative adjective",
    "JJS": "superlative adjective",
    "LS": "list item marker",
    "MD": "modal verb",
    "NN": "singular or mass noun",
    "NNS": "plural noun",
    "NNP": "proper noun",
    "NNPS": "plural proper noun",
    "PDT": "predeterminer",
    "POS": "possessive ending",
    "PRP": "personal pronoun",
    "PRP$": "possessive determiner",
    "RB": "adverb",
    "RBR": "comparative adverb",
    "RBS": "superlative adverb",
    "RP": "particle",
    "SYM": "symbol",
    "TO": "to",
    "UH": "interjection",
    "VB": "verb, base form",
    "VBD": "verb, past tense",
    "VBG": "verb, -ing form",
    "VBN": "past participle",
    "VBP": "verb, present, not third person singular",
    "VBZ": "verb, present, third person singular",
    "WDT": "wh-determiner",
    "WP": "wh-pronoun",
    "WP$": "whose",
    "WRB": "wh-adverb",
    ".": "sentence-final punctuation",
    ",": "comma",
    ":": "colon, semicolon or dash",
    "``": "opening quotation mark",
    "''": "closing quotation mark",
    "-LRB-": "opening bracket",
    "-RRB-": "closing bracket",
    "$": "currency sign",
}
PHRASES = frozenset(list(MEANINGS)[: list(MEANINGS).index("CC")])
"""The labels that are no tags."""

_INFLECTIONS = {
    "Abbr": {"Yes": "abbreviated"},
    "Animacy": {"Anim": "animate", "Hum": "human", "Inan": "inanimate", "Nhum": "non-human"},
    "Aspect": {"Imp": "imperfective", "Perf": "perfective", "Prog": "progressive"},
    "Case": {
        "Abl": "ablative",
        "Abs": "absolutive",
        "Acc": "accusative",
        "Dat": "dative",
        "Erg": "ergative",
        "Gen": "genitive",
        "Ins": "instrumental",
        "Loc": "locative",
        "Nom": "nominative",
        "Par": "partitive",
        "Voc": "vocative",
    },
    "Definite": {"Def": "definite", "Ind": "indefinite"},
    "Degree": {"Cmp": "comparative", "Pos": "positive degree", "Sup": "superlative"},
    "Foreign": {"Yes": "foreign"},
    "Gender": {"Com": "common gender", "Fem": "feminine", "Masc": "masculine", "Neut": "neuter"},
    "Mood": {"Cnd": "conditional", "Imp": "imperative", "Ind": "indicative", "Sub": "subjunctive"},
    "Number": {"Dual": "dual", "Plur": "plural", "Sing": "singular"},
    "NumForm": {"Digit": "in digits", "Roman": "in Roman numerals", "Word": "spelt out"},
    "NumType": {"Card": "cardinal", "Frac": "fractional", "Mult": "multiplying", "Ord": "ordinal"},
    "Person": {"1": "first person", "2": "second person", "3": "third person"},
    "Polarity": {"Neg": "negative", "Pos": "affirmative"},
    "Polite": {"Form": "polite", "Infm": "familiar"},
    "Poss": {"Yes": "possessive"},
    "PrepCase": {"Npr": "not after a preposition", "Pre": "after a preposition"},
    "PronType": {
        "Art": "article",
        "Dem": "demonstrative",
        "Ind": "indefinite",
        "Int": "interrogative",
        "Neg": "negative",
        "Prs": "personal",
        "Rcp": "reciprocal",
        "Rel": "relative",
        "Tot": "universal",
    },
    "PunctSide": {"Fin": "closing", "Ini": "opening"},
    "PunctType": {
        "Brck": "bracket",
        "Colo": "colon",
        "Comm": "comma",
        "Dash": "dash",
        "Excl": "exclamation mark",
        "Peri": "full stop",
        "Qest": "question mark",
        "Quot": "quotation mark",
        "Semi": "semicolon",
    },
    "Reflex": {"Yes": "reflexive"},
    "Tense": {
        "Fut": "future",
        "Imp": "imperfect",
        "Past": "past",
        "Pqp": "pluperfect",
        "Pres": "present",
    },
    "VerbForm": {
        "Conv": "converb",
        "Fin": "finite",
        "Ger": "gerund",
        "Inf": "infinitive",
        "Part": "participle",
        "Sup": "supine",
    },
    "Voice": {"Act": "active", "Mid": "middle voice", "Pass": "passive"},
}


def inflection(feature: str) -> str:
    """A morphological feature of Universal Dependencies in words. A rare one is only quoted.

    >>> inflection("Case=Acc,Dat"), inflection("Number[psor]=Plur")
    ('accusative or dative', 'plural possessor')
    """
    category, _, values = feature.partition("=")
    known = _INFLECTIONS.get(category.removesuffix("[psor]"), {})
    if not all(value in known for value in values.split(",")):
        return f"marked “{feature}”"
    said = " or ".join(known[value] for value in values.split(","))
    return said + " possessor" * category.endswith("[psor]")


def meaning_of(label: str, *, of_dependencies: bool = False) -> str | None:
    """What a label of either kind of tree means. A few, such as `INTJ`, occur in both."""
    meanings = MEANINGS.get(label), universal_meaning(label)
    return next(filter(None, meanings[::-1] if of_dependencies else meanings), None)
