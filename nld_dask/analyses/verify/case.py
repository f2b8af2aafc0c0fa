"""The texts of a verification: suspects, questioned texts and the reference's writers.

Each of the three is read and reviewed alone, so that none can change how another is understood.
"""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.analyses.job import CorpusSettings
from nld_dask.analyses.verify.settings import Verification, VerifyJob
from nld_dask.base import files
from nld_dask.base.arrays import Ints, as_strings, indices_in
from nld_dask.base.errors import NldError
from nld_dask.base.notes import Note
from nld_dask.base.planning import batches
from nld_dask.base.wording import counted, some
from nld_dask.corpus.findings import Columns
from nld_dask.corpus.intake import Corpus, open_corpus
from nld_dask.corpus.language import LanguageTools
from nld_dask.corpus.parsing import TextRow, stored_rows
from nld_dask.corpus.reading import PROFILES, TEXTS, Listing, list_corpus, read_profiles
from nld_dask.corpus.senders import require_clear_suspects
from nld_dask.corpus.units import components, find_units
from nld_dask.engine.progress import log_notes
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.store import Table
from nld_dask.reading import Rejection, pan
from nld_dask.reading.records import FIELDS, SENDER, SENDERS_NAME
from nld_dask.reading.typography import value_key

ONE_SUSPECT, POOLED, _CHAT = "suspect", "pooled", "chat"
ROLES = "questioned", "known", "reference"
QUESTIONED, KNOWN, REFERENCE = range(3)
"""The three corpora, as they index all that is kept by role."""
SIDES, SIDE_NAMES = (QUESTIONED, KNOWN), ("the questioned text", "the known text")
MOST_PAIRS = 2_000_000

_ANY_TABLE = {"id_column", "text_column", "tree_column", "genre_column", "kind", "max_rejected"}
"""The settings of `[corpus]` that also hold for the questioned texts, which have no labels."""
_PROFILE = ["id", "group", "clues", "wording", "signature", "words"]
_HANDLED_HERE = ("short", "duplicate", "near-duplicate", "joined-writers")
_SUSPICIOUSLY_MANY_WORKS, _WORDS_A_TASK = 30, 2_000_000


class Listings(NamedTuple):
    by_role: Sequence[Listing]
    truth: dict[str, bool] | None
    """For PAN's problems, and only for them, the answers that came with them."""
    have_names: bool
    """Whether labels name people. Those of PAN's problems do not."""


def list_case(job: VerifyJob) -> Listings:
    known, questioned = job.source, job.questioned
    if job.reference is None or (path := job.reference.path) is None:
        raise NldError(
            "a ratio needs a --reference: texts by other writers, of the same kind as the case's"
        )
    is_alone = questioned is None or files.same_place(known, questioned)
    if is_alone and pan.are_problems(files.absolute(known)):
        sides, truth = _problems(known, job.corpus), pan.read_truth(files.absolute(known))
    elif questioned is None:
        raise NldError(
            f"{known} holds no PAN problems (folders with known01.txt and unknown.txt), "
            "so give the questioned texts after it"
        )
    else:
        settings = job.corpus.model_dump(include=_ANY_TABLE) | {"every_row": True}
        settings |= job.test.model_dump(exclude_unset=True) if job.test else {}
        asked = list_corpus(questioned, CorpusSettings.model_validate(settings))
        sides, truth = [asked, list_corpus(known, job.corpus)], None
    options, is_pan = job.reference.like(job.corpus, ["where", "labels"]), pan.are_problems(path)
    listings = [*sides, _problems(path, options)[KNOWN] if is_pan else list_corpus(path, options)]
    job.refuse_idle_reading(listings)
    if truth is not None and job.verification.pool:
        raise NldError("each of PAN's problems has its own questioned text; leave out --pool")
    # The exhibits' digests are of the texts as they were given.
    listings = [listing._replace(keeps_given=True) for listing in listings]
    return Listings(listings, truth, have_names=truth is None and not is_pan)


def _problems(url: str, options: CorpusSettings) -> list[Listing]:
    """The files of each side, each with its problem as its label."""
    listing = list_corpus(url, options.model_copy(update={"layout": "unlabelled"}))
    sides: list[list[Any]] = [[], []]
    for source in listing.sources:
        if role := pan.role_of(source.name):
            source = source._replace(
                fields={"label": role.problem}, stamp=f"{source.stamp}|problem"
            )
            sides[KNOWN if role.is_known else QUESTIONED].append(source)
    return [listing._replace(sources=sources) for sources in sides]


class Writer(NamedTuple):
    """One of the reference's writers."""

    names: list[str]
    works: list[list[int]]
    """The rows of each work's texts. A text that repeats another is in none."""
    rows: list[int]


@dataclass(frozen=True)
class Case:
    corpus: Corpus
    """All the texts, whose language and kind of trees are settled together."""
    texts: Sequence[pa.Table]
    """For each role, the rows of a review's table, with a `genre`."""
    rejections: Sequence[list[Rejection]]
    members: Sequence[dict[str, list[int]]]
    """For each side, the rows of each question or suspect. Pooled texts are one question."""
    repeats: Sequence[set[int]]
    """For each side, the rows that repeat another text of the same question or suspect."""
    writers: list[Writer]
    pairs: Ints
    """A row for each: a place among the members of each side."""
    unanswerable: list[dict[str, str]]
    """The `id`, `label` and `reason` of each question that lacks a text on one side."""
    notes: list[Note]


def read_case(
    runner: Runner, listings: Listings, tools: LanguageTools, settings: Verification
) -> Case:
    corpora, notes = [open_corpus(runner, [listing], tools) for listing in listings.by_role], []
    for role, corpus in zip(ROLES, corpora, strict=True):
        handled = _HANDLED_HERE if role == "reference" else (*_HANDLED_HERE, "no-column")
        notes += corpus.accept(role=f"the {role} texts", handled=handled)
    profiles = [_profiles(runner, corpus.texts) for corpus in corpora]
    senders = list(map(_chat_senders, profiles))
    _require_one_sender([corpus.texts for corpus in corpora], senders, pool=settings.pool)
    stated = settings.questioned_genre, settings.known_genre
    defaults = [value_key(stated[side] or _CHAT * any(senders[side])) for side in SIDES]
    texts = _with_genres([corpus.texts for corpus in corpora], listings, defaults)
    questioned, known, reference = texts
    require_clear_suspects(
        known.select(["id", "source", "label"]).to_pydict(), listings.by_role[KNOWN].options.layout
    )
    suspects = grouped(known["label"].to_pylist())
    if (unnamed := suspects.pop(None, [])) and suspects:
        sentence = f"{counted(len(unnamed), 'known text')} with no label belong to no suspect"
        ids = known["id"].take(unnamed).to_pylist()
        notes.append(Note("warning", "no-suspect", sentence, examples=some(ids)))
    suspects = dict(sorted(suspects.items())) or {ONE_SUSPECT: unnamed}
    writers = _writers(reference, profiles[REFERENCE])
    if np.median([len(writer.works) for writer in writers] or [0]) > _SUSPICIOUSLY_MANY_WORKS:
        sentence = "each label of the reference is taken for one writer, though most have dozens "
        sentence += "of works; if labels are classes of writers, name the writers' column in "
        notes.append(Note("warning", "reference", f"{sentence}`reference.label_column`"))
    rejections = [corpus.review.rejections for corpus in corpora]
    questions = grouped(
        [POOLED] * len(questioned) if settings.pool else questioned["id"].to_pylist()
    )
    unread = [lost for lost in rejections[QUESTIONED] if lost.lost == "document"]
    if listings.truth is None:
        pairs = _every_pair(len(questions), list(suspects), [] if settings.pool else unread)
    else:
        pairs = _pairs_of_problems(questioned, list(suspects), unread)
    every = pa.concat_tables(corpus.texts for corpus in corpora)
    whole = replace(corpora[KNOWN].with_texts(every), tools=tools.settled_by(every))
    members = questions, suspects
    repeats = [set(_repeats(profiles[side], members[side].values())) for side in SIDES]
    return Case(whole, texts, rejections, members, repeats, writers, *pairs, log_notes(notes))


def _repeats(profiles: Columns, members: Iterable[list[int]]) -> Iterator[int]:
    """The shorter of any two texts that are much the same, as a chat is on both its phones."""
    for rows in members:
        columns = {name: [column[row] for row in rows] for name, column in profiles.items()}
        _, copies, near_copies = find_units(columns)
        for pair in (*copies, *near_copies):
            yield rows[min(pair, key=lambda at: (columns["words"][at], -at))]


def _profiles(runner: Runner, texts: pa.Table) -> dict[str, list[Any]]:
    """The texts as they were read. Their groups are those stated, and not a review's guesses."""
    names = [name.replace(TEXTS, PROFILES, 1) for name in texts["table"].unique().to_pylist()]
    profiles = read_profiles([Table(runner.graph.store, name) for name in names])
    profiles = profiles.take(indices_in(as_strings(texts["id"]), as_strings(profiles["id"])))
    return dict(profiles.select(_PROFILE).to_pydict())


def _chat_senders(profiles: Columns) -> list[str]:
    """The sender of each text that is from a chat, or ''. Mail has an address or a name's clue."""
    return [
        group.removeprefix(SENDER)
        if (group or "").startswith(SENDER) and "@" not in group and SENDERS_NAME not in dict(clues)
        else ""
        for group, clues in zip(profiles["group"], profiles["clues"], strict=True)
    ]


def _require_one_sender(
    tables: Sequence[pa.Table], senders: Sequence[Sequence[str]], *, pool: bool
) -> None:
    """Stop where a folder's name, or pooling, would make one writer of the people in a chat."""
    fixes = "leave out --pool", "give --layout senders", "give --set reference.layout=senders"
    for role in (QUESTIONED,) * pool + (KNOWN, REFERENCE):
        people = defaultdict(set)
        labels, sources = tables[role].select(["label", "source"]).to_pydict().values()
        for label, source, sender in zip(labels, sources, senders[role], strict=True):
            if sender:
                people[source, role != QUESTIONED and label].add(sender)
        for (source, _), names in people.items():
            if len(names) > 1:
                raise NldError(
                    f"the people in the chat {source} ({some(sorted(names))}) would be taken for "
                    f"one writer; {fixes[role]}"
                )


def _with_genres(
    tables: Sequence[pa.Table], listings: Listings, defaults: Sequence[str]
) -> list[pa.Table]:
    """Each role's texts, with their genres or empty strings. Each side has a default, or ''."""
    columns, found = [listing.options.genre_column for listing in listings.by_role], []
    if not columns[REFERENCE]:
        fix = "the reference needs texts of both genres, and their column in --genre-column"
        if any(columns) or (all(defaults) and len(set(defaults)) > 1):
            raise NldError(fix)
        if any(defaults) and not all(defaults):
            role, genre = ROLES[defaults.index("")], max(defaults)
            raise NldError(
                f"one side's genre is {genre}; if the {role} texts' is too, give --{role}-genre "
                f"{shlex.quote(genre)}; if not, {fix}"
            )
        defaults = ["", ""]
    for table, column, default in zip(tables, columns, [*defaults, ""], strict=True):
        if column and column.casefold() in FIELDS:
            cells = table[column.casefold()].to_pylist()
        else:
            cells = [dict(further).get(column) for further in table["further"].to_pylist()]
        found.append([value_key(cell or default) for cell in cells])
    for side in SIDES if columns[REFERENCE] else ():
        if "" in found[side]:
            role, name = ROLES[side], tables[side]["id"][found[side].index("")].as_py()
            raise NldError(
                f"the {role} text {name} has no genre; give --{role}-genre with one of the "
                f"reference's: {some(sorted(set(found[REFERENCE]) - {''}))}"
            )
    return [
        table.append_column("genre", as_strings(genres))
        for table, genres in zip(tables, found, strict=True)
    ]


def grouped(values: Iterable[Any]) -> dict[Any, list[int]]:
    rows = defaultdict(list)
    for row, value in enumerate(values):
        rows[value].append(row)
    return dict(rows)


def stored_batches(runner: Runner, texts: pa.Table) -> Iterator[tuple[range, list[list[TextRow]]]]:
    """Some texts in shares for tasks: each share's rows, and where its texts lie in the store."""
    places = stored_rows(runner.graph, texts)
    for rows in batches(range(len(texts)), texts["words"].to_pylist(), _WORDS_A_TASK):
        yield range(rows[0], rows[-1] + 1), [places[row] for row in rows]


def _every_pair(
    questions: int, suspects: Sequence[str], unread: Sequence[Rejection]
) -> tuple[Ints, list[dict[str, str]]]:
    if (count := questions * len(suspects)) > MOST_PAIRS:
        raise NldError(f"that makes {count:,} pairs; ask at most {MOST_PAIRS:,} at a time")
    pairs = np.indices((questions, len(suspects))).reshape(2, -1).T
    return pairs, [_unread(lost, suspect) for lost in unread for suspect in suspects]


def _pairs_of_problems(
    questioned: pa.Table, problems: Sequence[str], unread: Sequence[Rejection]
) -> tuple[Ints, list[dict[str, str]]]:
    """Each questioned text against the known texts of its own problem."""
    places = indices_in(as_strings(questioned["label"]), as_strings(problems))
    alone = questioned.select(["id", "label"]).filter(places < 0).to_pylist()
    rows = [_unread(lost, role.problem) for lost in unread if (role := pan.role_of(lost.source))]
    rows += [row | {"reason": "the problem has no readable known text"} for row in alone]
    return np.column_stack([np.arange(len(places)), places])[places >= 0], rows


def _unread(lost: Rejection, suspect: str) -> dict[str, str]:
    reason = f"the questioned text could not be read: {lost.reason}"
    return {"id": lost.id or lost.source, "label": suspect, "reason": reason}


def _writers(texts: pa.Table, columns: dict[str, list[Any]]) -> list[Writer]:
    """A label is a writer and a group is a work. With no labels, a group is a writer.

    Texts that are near-duplicates are one work, and so their writers are one.
    """
    labels = texts["label"].to_pylist()
    if not any(labels):
        labels, columns["group"] = texts["group"].to_pylist(), [None] * len(texts)
    # Mail is grouped by its sender, but each message is a work of its own.
    columns["group"] = [
        f"{label}\0{group}" if group and not group.startswith(SENDER) else None
        for label, group in zip(labels, columns["group"], strict=True)
    ]
    works, copies, _ = find_units(columns)
    repeats = {copy for _, copy in copies}
    linked = [*grouped(works).values(), *(rows for label, rows in grouped(labels).items() if label)]
    roots = components(len(labels), [(rows[0], row) for rows in linked for row in rows[1:]])
    writers = []
    for rows in grouped(roots).values():
        if names := list(dict.fromkeys(filter(None, (labels[row] for row in rows)))):
            distinct = [row for row in rows if row not in repeats]
            by_work = grouped(works[row] for row in distinct).values()
            writers.append(Writer(names, [[distinct[at] for at in work] for work in by_work], rows))
    return writers
