"""Which column of a table holds what, judged by its header and then by its cells."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice

from nld_dask.base.errors import NldError
from nld_dask.base.settings import unknown
from nld_dask.base.wording import some
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.records import CellTable
from nld_dask.reading.treebanks import looks_like_trees
from nld_dask.reading.typography import value_key
from nld_dask.reading.writer_names import writer_key

# In order of preference, in lower case and without spaces or punctuation.
USUAL_NAMES = {
    "tree": "tree trees parse parsetree",
    "text": "text fulltext essay essaytext content body response answer writing composition texts "
    "transcript passage message post sentence document",
    "id": "id docid documentid textid essayid answerid file filename path filepath textfile doc",
    "label": "label l1 nativelanguage firstlanguage mothertongue nativelang language lang author "
    "authorname class category labels target",
    "group": "group groupid writer writerid anonid authorid student studentid learner learnerid "
    "participant participantid candidate candidateid speaker speakerid user userid username "
    "writername author authorname book bookid novel work",
    "topic": "topic topicid prompt promptid questionid question task taskid title",
    "level": "level proficiency proficiencylevel scorelevel cefr cefrlevel levelid",
    "corrected": "corrected correctedtext correctedessay correctedversion",
    "sentence": "sentence",
    "parser": "parser",
}
_PLAINEST = {"text", "fulltext", "label", "l1", "nativelanguage", "firstlanguage", "mothertongue"}
"""These leave no doubt beside a vaguer header, such as `response` or `class`."""
KNOWN = frozenset(" ".join(USUAL_NAMES.values()).split())

_WRITER = (
    "(?:student|learner|writer|participant|pupil|candidate|speaker|respondent|informant|examinee"
    "|testtaker)"
)
_POSSESSOR = f"(?:(?:{_WRITER}|author)s?|(?:whatis)?your)?"
_OF = "(?:of(?:the)?)?"
_NUMBER = "(?:id|no|nr|num|number|code|ref|identifier){1,2}"
_NAME = "(?:fullname|name|initials|pseudonym)"
_L1 = (
    "(?:l1(?:language)?|(?:first|1st|native|mother)(?:language|lang|tongue)|language(?:l1|native))"
)
_TEXT = "(?:essay|text|composition|answer|response|writing)"
_PARAPHRASES = {
    "l1": f"{_POSSESSOR}{_L1}{{1,2}}(?:background)?(?:{_OF}{_WRITER})?",
    "writerid": f"(?:{_WRITER}|subject|user|matric(?:ulation)?)s?{_NUMBER}|{_NUMBER}{_OF}{_WRITER}",
    "writername": f"{_WRITER}(?:s?{_NAME})?|{_NAME}{_OF}{_WRITER}|pseudonym",
    "authorid": f"authors?{_NUMBER}",
    "authorname": f"authors{_NAME}|{_NAME}{_OF}author",
    "essayid": f"(?:{_TEXT}|doc|document|script){_NUMBER}",
    "essaytext": f"{_POSSESSOR}(?:full|raw|original)?{_TEXT}(?:{_OF}{_TEXT}|content|body|sample)?",
    "prompt": f"(?:essay|writing)?(?:topic|prompt|task|question)(?:{_NUMBER})?",
    "title": "essaytitle",
    "cefr": f"{_POSSESSOR}(?:english)?(?:cefr|proficiency|level){{1,3}}",
}
# With a remark these mean something else, as in "Language (L2)" and "Student (M/F)".
_VAGUE = {"language", "lang", "class", "category", "target", "writername"}
_VAGUE |= {name for name in USUAL_NAMES["group"].split() if not name.endswith("id")} - {"author"}
_REMARK = re.compile(r"[(\[].*")


def key_of(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


@lru_cache(maxsize=1024)
def usual_name(header: str) -> str:
    """The usual name that a header stands for, as `writerid` for "Student no."; or else its key."""
    header = re.sub(r"(?<=\w)\s*[#№]", " no", header.replace("\n", " "))
    if name := _known_as(key_of(header)):
        return name
    name = _known_as(key_of(_REMARK.sub("", header)))
    return name if name and name not in _VAGUE else key_of(header)


def _known_as(key: str) -> str | None:
    if key in KNOWN:
        return key
    return next((name for name, forms in _PARAPHRASES.items() if re.fullmatch(forms, key)), None)


_SENTENCE_NUMBER = re.compile(r"\d{1,18}")
_TYPING_ERROR_RATE = 0.1
_LISTED = 12


def _named(options: CorpusOptions) -> dict[str, str]:
    names = {role: getattr(options, f"{role}_column", None) for role in USUAL_NAMES}
    return {role: name for role, name in names.items() if name is not None}


def header_score(row: Iterable[str], options: CorpusOptions) -> int:
    """How many of a row's cells are names of columns that we look for."""
    named = set(map(key_of, _named(options).values())) - {""}
    cells = {key_of(cell): cell for cell in row if len(cell) < 200}
    return sum(key in named or usual_name(cell) in KNOWN for key, cell in cells.items())


def find_columns(table: CellTable, options: CorpusOptions) -> dict[str, int]:
    """The index of the column for each role that the table fills."""
    keys = list(map(usual_name, table.names))
    named = _named(options)
    found = {role: column_named(table, name) for role, name in named.items() if name}
    for role, usual in USUAL_NAMES.items():
        if role in named or (role in ("sentence", "parser") and "tree" not in found):
            continue
        names = usual.split()
        if role == "group" and "label" in found and keys[found["label"]].startswith("author"):
            names.append("title")
        candidates = [
            index
            for name in names
            for index, key in enumerate(keys)
            if key == name and index not in found.values() and _suits(table, index, role, found)
        ]
        # "L1" beats "L1 (other)".
        candidates.sort(key=lambda at: (names.index(keys[at]), _is_paraphrase(table.names[at])))
        if candidates:
            found[role] = _best(table, candidates, role, found) if candidates[1:] else candidates[0]
    if "text" in found and "tree" not in found | named and _holds_trees(table, found["text"]):
        found["tree"] = found.pop("text")
    return found


def _is_paraphrase(name: str) -> bool:
    return usual_name(name) != key_of(name)


def _best(table: CellTable, candidates: list[int], role: str, found: Mapping[str, int]) -> int:
    """The best of the columns that suit a role, which are given in order of preference.

    Texts and labels decide every result, so the user must choose among equals.
    """
    names = table.names
    if role == "label":  # A `language` column that says English throughout is not the label.
        varied = (
            at for at in candidates if key_of(names[at]) == role or len(set(table.cells(at))) > 1
        )
        candidates = list(varied) or candidates
    if role == "group" and "label" in found:
        # Beside the students, a `group` column that cuts across the labels is their class.
        labels = table.cells(found["label"])
        candidates.sort(key=lambda at: not keeps_to_labels(table.cells(at), labels))
    best = _unambiguous(table, list(map(key_of, names)), candidates[0])
    usual = usual_name(names[best])
    if role not in ("text", "label") or key_of(names[best]) in _PLAINEST:
        return best
    for other in candidates[1:]:
        rival = usual_name(names[other])
        # An author beside another label is its group, and short cells beside a text are no text.
        is_lesser = rival.startswith("author") or (role == "text" and not _is_long(table, other))
        is_rival = rival == usual or not (usual in _PLAINEST or is_lesser)
        if is_rival and table.cells(other) != table.cells(best):
            raise NldError(
                f"{names[best]!r} and {names[other]!r} may both hold the {role}; "
                f'choose one, as in --{role}-column "{names[best]}"'
            )
    return best


def keeps_to_labels(cells: Sequence[str], labels: Sequence[str]) -> bool:
    """Whether the values that repeat each lie within one label, but for a few slips of typing."""
    labels_of = defaultdict(list)
    for value, label in zip(map(writer_key, cells), map(value_key, labels), strict=True):
        if value and label:
            labels_of[value].append(label)
    repeated = [found for found in labels_of.values() if len(found) > 1]
    strays = sum(len(found) - max(Counter(found).values()) for found in repeated)
    return strays <= _TYPING_ERROR_RATE * sum(len(found) - 1 for found in repeated)


def _holds_trees(table: CellTable, index: int) -> bool:
    """Whether a column of texts really holds trees, which must not be parsed as prose."""
    cells = list(islice(filter(str.strip, table.scan(index)), 100))
    return 2 * sum(map(looks_like_trees, cells)) > len(cells)


def _is_long(table: CellTable, index: int) -> bool:
    plain = (at for at in range(len(table.names)) if at == index or at not in table.bulky)
    sizes = {at: sum(map(len, table.scan(at))) for at in plain}
    return 2 * sizes[index] >= max(sizes.values())


def _suits(table: CellTable, index: int, role: str, found: Mapping[str, int]) -> bool:
    key = usual_name(table.names[index])
    if role == "text" and _is_paraphrase(table.names[index]):  # "Essay (words)" holds no text.
        return _is_long(table, index)
    if role == "id" and _is_paraphrase(table.names[index]):  # An essay number may repeat.
        ids = list(filter(str.strip, table.cells(index)))
        return len(set(ids)) >= (1 - _TYPING_ERROR_RATE) * len(ids)
    if role == "tree":
        return any(cell.lstrip().startswith("(") for cell in table.scan(index))
    if key == "sentence" and "tree" in found:
        cells = filter(None, map(str.strip, table.scan(index)))
        is_numbers = all(map(_SENTENCE_NUMBER.fullmatch, chain([next(cells, "")], cells)))
        return is_numbers == (role == "sentence")
    if role == "group" and key.startswith("author") and "label" in found:
        # Where the label stands for the author, the author is no group within it.
        authors, labels = table.cells(index), table.cells(found["label"])
        is_alias = len(set(zip(authors, labels, strict=True))) == len(set(labels))
        return not (
            is_alias and usual_name(table.names[found["label"]]).startswith(("label", "author"))
        )
    return True


def _unambiguous(table: CellTable, keys: list[str], index: int) -> int:
    for other, key in enumerate(keys):
        if key == keys[index] and other != index and table.cells(other) != table.cells(index):
            raise NldError(f"two columns are named {table.names[index]!r}; rename one")
    return index


def column_named(table: CellTable, name: str) -> int:
    if table.names.count(name) == 1:
        return table.names.index(name)
    keys = [key_of(column) for column in table.names]
    if key_of(name) not in keys:
        raise NldError(unknown("column", name, table.names))
    return _unambiguous(table, keys, keys.index(key_of(name)))


def unused_columns(table: CellTable, columns: Mapping[str, int]) -> list[int]:
    """The index that pandas saves with a DataFrame is no column of the user's."""
    typed = (at for at, name in enumerate(table.names) if not name.startswith("__index_level_"))
    return [at for at in typed if at not in columns.values()]


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def header_words(header: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(header)]


_MAY_BE_A_LEVEL = re.compile("course|proficiency|ability|placement|level|grade|band|score")


def possible_levels(table: CellTable, columns: Mapping[str, int]) -> list[str]:
    """Where no column was taken for the level, the unused ones whose headers suggest it."""
    if "level" in columns:
        return []
    unused = (table.names[at] for at in unused_columns(table, columns))
    return [name for name in unused if any(map(_MAY_BE_A_LEVEL.fullmatch, header_words(name)))]


def listed(names: Sequence[str]) -> str:
    return some((repr(name[:40]) for name in names), _LISTED)


def describe(table: CellTable, columns: Mapping[str, int]) -> str | None:
    """The columns that were taken under other names than their own."""
    taken = [
        f"{table.names[index]!r} as the {role}"
        for role, index in columns.items()
        if key_of(table.names[index]) != role
    ]
    return ", ".join(taken) or None
