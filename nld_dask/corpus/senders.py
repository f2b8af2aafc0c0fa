"""Who sent a corpus's mail: one person may use several addresses."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from nld_dask.base.errors import NldError
from nld_dask.base.notes import Note
from nld_dask.base.wording import some
from nld_dask.corpus.findings import Columns
from nld_dask.corpus.units import components
from nld_dask.reading.formats import format_of
from nld_dask.reading.layouts import AUTO, SENT_FOLDER
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.records import SENDER, SENDERS_NAME
from nld_dask.reading.writer_names import atoms

_OF_A_MAILDIR = re.compile(r"(?:^|/)(?:cur|new)\Z")


def join_addresses(columns: Columns, layout: str) -> tuple[dict[str, list[Any]], list[Note]]:
    """The labels and groups with one address for each person, and a note on those that changed.

    Addresses are one person's if they have one full name, or if they share a mailbox that is one
    person's: it is a folder of sent mail, all its senders' names agree, or the layout says so.
    """
    labels, groups = list(columns["label"]), list(columns["group"])
    addresses = {
        row: group.removeprefix(SENDER) for row, group in enumerate(groups) if _is_address(group)
    }
    names = {
        row: atoms(dict(columns["clues"][row]).get(SENDERS_NAME) or address.partition("@")[0])
        for row, address in addresses.items()
    }
    alike, mailboxes = defaultdict[object, list[int]](list), defaultdict(list)
    for row, address in addresses.items():
        alike[address].append(row)
        if sum(len(word) > 1 for word in names[row]) > 1 and columns["clues"][row]:
            alike[frozenset(names[row])].append(row)
        if labels[row] == address and layout != "senders":
            mailbox = _mailbox(columns["id"][row], columns["source"][row])
            mailboxes[columns["held_out"][row], mailbox].append(row)
    for (_, mailbox), rows in mailboxes.items():
        is_sent = any(map(SENT_FOLDER.fullmatch, mailbox.split("/")))
        if is_sent or layout == "mailboxes" or _are_one_name({names[row] for row in rows}):
            alike[rows[0]] = rows
    person = components(len(labels), (pair for rows in alike.values() for pair in pairwise(rows)))
    uses = Counter((person[row], address) for row, address in addresses.items())
    usual = dict(sorted(uses, key=lambda use: (uses[use], use)))
    changes = set()
    for row, address in addresses.items():
        if (chosen := usual[person[row]]) != address:
            changes.add(f"{address} as {chosen}")
            labels[row] = chosen if labels[row] == address else labels[row]
            groups[row] = SENDER + chosen
    note = Note(
        "notice", "senders", "addresses of one sender are one", examples=some(sorted(changes))
    )
    return {"label": labels, "group": groups}, [note] * bool(changes)


def with_senders(columns: Columns, options: CorpusOptions) -> Sequence[str | None]:
    """A sender is a group where labels are kinds of writer, such as native languages.

    Where most labels have one sender, they are the writers themselves, and each message is a work.
    """
    groups, labels = columns["group"], columns["label"]
    rows = [row for row, group in enumerate(groups) if group and group.startswith(SENDER)]

    def are_kinds(among: Iterable[int]) -> bool:
        pairs = {(labels[row], groups[row]) for row in among}
        senders = Counter(label for label, _ in pairs if label)
        return 2 * sum(count > 1 for count in senders.values()) >= len(senders)

    # A reference has a label for each sender, and must not outvote the corpus's kinds.
    trained = [row for row in rows if labels[row] and not columns["held_out"][row]]
    has_kinds = are_kinds(rows) or (bool(trained) and are_kinds(trained))
    if not rows or (has_kinds and options.group_column != ""):
        return groups
    works = {row: f"message {number}" for number, row in enumerate(rows, 1)}
    return [works.get(row, group) for row, group in enumerate(groups)]


def _is_address(group: str | None) -> bool:
    return bool(group and group.startswith(SENDER) and "@" in group)


def _mailbox(document: str, source: str) -> str:
    """A file of many messages, or else the folder of a single one."""
    stem = format_of(source).stem
    return _OF_A_MAILDIR.sub("", source.rpartition("/")[0]) if document.endswith(stem) else stem


def _are_one_name(names: set[tuple[str, ...]]) -> bool:
    """Whether all may be short for the longest, as `J. Smith` and `John` are for `John Smith`."""
    longest = max(sorted(names), key=lambda name: len("".join(name)))
    forms = {*longest, *(word[0] for word in longest)}
    return all(forms.issuperset(name) and not set(name).isdisjoint(longest) for name in names)


def require_clear_suspects(texts: Columns, layout: str) -> None:
    """Stop at a mailbox of known texts that may hold one suspect's mail or several people's."""
    senders = defaultdict(set)
    for name, source, label in zip(texts["id"], texts["source"], texts["label"], strict=True):
        if "@" in (label or "") and format_of(source).kind in ("mail", "text"):
            senders[_mailbox(name, source)].add(label)
    for mailbox, addresses in senders.items() if layout == AUTO else ():
        if len(addresses) > 1:
            raise NldError(
                f"the known texts{f' in {mailbox}' * bool(mailbox)} come from several addresses "
                f"({some(sorted(addresses))}); give --layout mailboxes if one person used all, "
                "or --layout senders if each is a suspect"
            )
