"""The texts of a verification: suspects, questioned texts and the reference's writers.

Each of the three is read and reviewed alone, so that none can change how another is understood.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.analyses.job import CorpusSettings
from nld_dask.analyses.verify.settings import Verification, VerifyJob
from nld_dask.base import files
from nld_dask.base.arrays import Ints, as_column, as_strings
from nld_dask.base.errors import NldError
from nld_dask.base.notes import Note
from nld_dask.base.wording import counted, some
from nld_dask.corpus.intake import Corpus, open_corpus
from nld_dask.corpus.language import LanguageTools
from nld_dask.corpus.reading import PROFILES, TEXTS, Listing, list_corpus, read_profiles
from nld_dask.corpus.reviewing import Review
from nld_dask.corpus.senders import require_clear_suspects
from nld_dask.corpus.units import components, find_units
from nld_dask.engine.progress import log_notes
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.store import Table
from nld_dask.reading import Rejection, pan
from nld_dask.reading.records import FIELDS, SENDER
from nld_dask.reading.typography import value_key

ONE_SUSPECT, POOLED = "suspect", "pooled"
ROLES = "questioned", "known", "reference"
"""The three corpora, in the order in which all that is kept by role has them."""
MOST_PAIRS = 2_000_000

_ANY_TABLE = {"id_column", "text_column", "tree_column", "genre_column", "kind", "max_rejected"}
"""The settings of `[corpus]` that also hold for the questioned texts, which have no labels."""
_HANDLED_HERE = ("short", "duplicate", "near-duplicate")
_SUSPICIOUSLY_MANY_WORKS = 30


class Listings(NamedTuple):
    known: Listing
    questioned: Listing
    reference: Listing
    truth: dict[str, bool] | None
    """For PAN's problems, and only for them, the answers that came with them."""
    reference_is_problems: bool

    @property
    def by_role(self) -> tuple[Listing, Listing, Listing]:
        return self.questioned, self.known, self.reference


def list_case(job: VerifyJob) -> Listings:
    known, questioned = job.source, job.questioned
    options = (job.reference or CorpusSettings()).like(job.corpus, ["where", "labels"])
    if job.reference is None or job.reference.path is None or options.path is None:
        raise NldError(
            "a ratio needs a --reference: texts by other writers, of the same kind as the case's"
        )
    is_pan = questioned is None or files.same_place(known, questioned)
    if is_pan and pan.are_problems(files.absolute(known)):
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
        sides, truth = (list_corpus(known, job.corpus), asked), None
    are_problems = pan.are_problems(options.path)
    reference = (
        _problems(options.path, options)[0] if are_problems else list_corpus(options.path, options)
    )
    job.refuse_idle_reading([*sides, reference])
    if truth is not None and job.verification.pool:
        raise NldError("each of PAN's problems has its own questioned text; leave out --pool")
    # The exhibits' digests are of the texts as they were given.
    given = (listing._replace(keeps_given=True) for listing in (*sides, reference))
    return Listings._make([*given, truth, are_problems])


def _problems(url: str, options: CorpusSettings) -> tuple[Listing, Listing]:
    """The known and the questioned files, each with its problem as its label."""
    listing = list_corpus(url, options.model_copy(update={"layout": "unlabelled"}))
    sides: dict[bool, list[Any]] = {True: [], False: []}
    for source in listing.sources:
        if role := pan.role_of(source.name):
            fields, stamp = {"label": role.problem}, f"{source.stamp}|problem"
            sides[role.is_known].append(source._replace(fields=fields, stamp=stamp))
    return listing._replace(sources=sides[True]), listing._replace(sources=sides[False])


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
    known: pa.Table
    """This and the next two each have the rows of a review's table, and a `genre`."""
    questioned: pa.Table
    reference: pa.Table
    questions: dict[str, list[int]]
    """The row of each questioned text, or the rows of all if they are pooled."""
    suspects: dict[str, list[int]]
    """The rows of each one's known texts."""
    writers: list[Writer]
    pairs: Ints
    """A row for each: a place in `questions`, and one in `suspects`."""
    unanswerable: list[tuple[str, str, str]]
    """The id, the suspect and the reason for each question that lacks a text on one side."""
    notes: list[Note]
    rejections_by_role: Sequence[list[Rejection]]

    @property
    def by_role(self) -> tuple[pa.Table, pa.Table, pa.Table]:
        return self.questioned, self.known, self.reference

    @property
    def rejections(self) -> list[Rejection]:
        return list(chain(*self.rejections_by_role))


def read_case(
    runner: Runner, listings: Listings, tools: LanguageTools, settings: Verification
) -> Case:
    roles = "the known texts", "the questioned texts", "the reference"
    corpora = [open_corpus(runner, [listing], tools) for listing in listings[:3]]
    handled = [(*_HANDLED_HERE, "no-column")] * 2 + [_HANDLED_HERE]
    notes = [
        note
        for corpus, role, kinds in zip(corpora, roles, handled, strict=True)
        for note in corpus.accept(role=role, handled=kinds)
    ]
    known, questioned, reference = (corpus.review for corpus in corpora)
    require_clear_suspects(
        known.table.select(["id", "source", "label"]).to_pydict(), listings.known.options.layout
    )
    texts = pa.concat_tables(corpus.texts for corpus in corpora)
    suspects = grouped(known.table["label"].to_pylist())
    if (unnamed := suspects.pop(None, [])) and suspects:
        sentence = f"{counted(len(unnamed), 'known text')} with no label belong to no suspect"
        ids = known.table["id"].take(unnamed).to_pylist()
        notes.append(Note("warning", "no-suspect", sentence, examples=some(ids)))
    suspects = dict(sorted(suspects.items())) or {ONE_SUSPECT: unnamed}
    writers = _writers(runner, reference.table)
    if np.median([len(writer.works) for writer in writers] or [0]) > _SUSPICIOUSLY_MANY_WORKS:
        sentence = "each label of the reference is taken for one writer, though most have dozens "
        sentence += "of works; if labels are classes of writers, name the writers' column in "
        notes.append(Note("warning", "reference", f"{sentence}`reference.label_column`"))
    ids = questioned.table["id"].to_pylist()
    questions = {POOLED: list(range(len(ids)))} if settings.pool else grouped(ids)
    if settings.pool:  # There is then one question, whatever could not be read.
        questioned = replace(questioned, table=questioned.table[:1], rejections=[])
    pairs = _questions(questioned, list(suspects), by_problem=listings.truth is not None)
    return Case(
        replace(corpora[0].with_texts(texts), tools=tools.settled_by(texts)),
        *_with_genres([corpus.texts for corpus in corpora], listings, settings),
        questions,
        suspects,
        writers,
        *pairs,
        log_notes(notes),
        [corpora[at].review.rejections for at in (1, 0, 2)],
    )


def _with_genres(
    tables: Sequence[pa.Table], listings: Listings, settings: Verification
) -> tuple[pa.Table, pa.Table, pa.Table]:
    """The known, questioned and reference texts, each with its genre or an empty string."""
    columns = [listing.options.genre_column for listing in listings[:3]]
    defaults, found = (settings.known_genre, settings.questioned_genre, None), []
    if any((*columns, *defaults)) and not columns[-1]:
        raise NldError("the reference's texts need genres too; name their column in --genre-column")
    for table, column, default, role in zip(
        tables, columns, defaults, ("known", "questioned", None), strict=True
    ):
        if column and column.casefold() in FIELDS:
            cells = table[column.casefold()].to_pylist()
        else:
            cells = [dict(further).get(column) for further in table["further"].to_pylist()]
        genres = [value_key(cell or default or "") for cell in cells]
        if role and columns[-1] and not all(genres):
            name = table["id"][genres.index("")].as_py()
            raise NldError(f"the {role} text {name} has no genre; give it with --{role}-genre NAME")
        found.append(table.append_column("genre", as_strings(genres)))
    return found[0], found[1], found[2]


def grouped(values: Iterable[Any]) -> dict[Any, list[int]]:
    rows = defaultdict(list)
    for row, value in enumerate(values):
        rows[value].append(row)
    return dict(rows)


def _questions(
    questioned: Review, suspects: Sequence[str], *, by_problem: bool
) -> tuple[Ints, list[tuple[str, str, str]]]:
    """Every text against every suspect or, for PAN's problems, against its own."""
    unread = [
        (
            lost.id or lost.source,
            lost.source,
            f"the questioned text could not be read: {lost.reason}",
        )
        for lost in questioned.rejections
        if lost.lost == "document"
    ]
    if not by_problem:
        if (count := len(questioned.table) * len(suspects)) > MOST_PAIRS:
            raise NldError(f"that makes {count:,} pairs; ask at most {MOST_PAIRS:,} at a time")
        pairs = np.indices((len(questioned.table), len(suspects))).reshape(2, -1).T
        return pairs, [(name, suspect, why) for name, _, why in unread for suspect in suspects]
    lost = [(name, role.problem, why) for name, at, why in unread if (role := pan.role_of(at))]
    place, found = {name: at for at, name in enumerate(suspects)}, []
    for row, text in enumerate(questioned.table.select(["id", "label"]).to_pylist()):
        if text["label"] in place:
            found.append((row, place[text["label"]]))
        else:
            lost.append((text["id"], text["label"], "the problem has no readable known text"))
    return np.array(found, np.int64).reshape(-1, 2), lost


def _writers(runner: Runner, texts: pa.Table) -> list[Writer]:
    """A label is a writer and a group is a work. With no labels, a group is a writer.

    Only the groups that the corpus states count, since a review's guesses are at writers. Texts
    that are near-duplicates are one work, and so their writers are one.
    """
    names = [name.replace(TEXTS, PROFILES, 1) for name in texts["table"].unique().to_pylist()]
    profiles = read_profiles([Table(runner.graph.store, name) for name in names])
    place = {name: row for row, name in enumerate(profiles["id"].to_pylist())}
    profiles = profiles.take(as_column(np.array([place[name] for name in texts["id"].to_pylist()])))
    columns = profiles.select(["id", "group", "wording", "signature", "words"]).to_pydict()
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
        if names_of_writer := list(dict.fromkeys(filter(None, (labels[row] for row in rows)))):
            distinct = [row for row in rows if row not in repeats]
            by_work = grouped(works[row] for row in distinct).values()
            writers.append(
                Writer(names_of_writer, [[distinct[at] for at in work] for work in by_work], rows)
            )
    return writers
