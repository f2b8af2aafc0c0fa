"""`nld clean`: deleting the tables that no run's results rest on."""

import json
from contextlib import ExitStack
from functools import partial
from typing import Annotated, NamedTuple

from pydantic import Field

from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.base import files
from nld_dask.base.errors import NldError, redacted
from nld_dask.base.settings import Input, Option, Settings
from nld_dask.engine.storage import folder
from nld_dask.engine.storage.locks import holding
from nld_dask.engine.storage.record import OWN_STORE, read_record
from nld_dask.engine.storage.scratch import discarded_after, is_scratch
from nld_dask.engine.storage.store import CLEARING, KIND, RUNS, is_table, stem_of
from nld_dask.pages.terminal import say

_BUSY = "a command is using {}; try again when it has ended"


class Cleared(NamedTuple):
    store: str
    files: int
    size: int
    kept: int
    runs: list[str]
    """The runs whose tables were kept."""
    shared: str | None = None
    """The shared store of the run that was named, which is left alone."""


class CleanSettings(Settings):
    folder: Annotated[str, Input()] = Field(exclude=True)
    everything: Annotated[
        bool, Option("Delete every table, the parsed texts included.", name="all")
    ] = False
    forget: Annotated[
        tuple[str, ...],
        Option("Stop keeping a shared store's tables for this run.", "RUN", parse=list),
    ] = ()
    dry_run: Annotated[bool, Option("Say what would go, and delete nothing.", aliases=("-n",))] = (
        False
    )


@command(CleanSettings, Argument("folder"))
def clean(settings: CleanSettings) -> Outcome:
    """Results always stay. So do the tables behind the last finished run into each folder that uses
    the store.
    """
    cleared = _clean(settings)
    return Outcome(lambda: cleared, partial(_show, cleared, dry_run=settings.dry_run))


def _show(cleared: Cleared, *, dry_run: bool) -> None:
    say(
        f"{'Would delete' if dry_run else 'Deleted'} {cleared.files:,} files "
        f"({cleared.size / 1e6:,.1f} MB) from {cleared.store}, leaving {cleared.kept:,}."
    )
    for run in cleared.runs:
        say(f"Kept for {run}")
    if cleared.shared:
        say(f"This run's tables are in the shared store {cleared.shared}; name that to clear it.")


def _clean(settings: CleanSettings) -> Cleared:
    """Clear a shared store, or a run's own. Results, and files that are not tables, always stay."""
    url, everything, dry_run = settings.folder, settings.everything, settings.dry_run
    url = files.absolute(url).rstrip("/") if url.strip() else url
    kind, parent = url and folder.kind_of(url), url.rpartition("/")[0]
    if url and is_scratch(url):
        return _clear_scratch(url, dry_run)
    if kind not in ("run", KIND):
        raise NldError(f"{url} is neither a run's folder nor a store")
    if kind == KIND and url.endswith(f"/{OWN_STORE}") and folder.kind_of(parent) == "run":
        url, kind = parent, "run"
    store = files.join(url, OWN_STORE) if kind == "run" else url
    with ExitStack() as locks:
        needs, shared = {}, None
        if kind == "run":
            locks.enter_context(folder.locked(url))
            record = read_record(url)
            if record is None and not everything:
                raise NldError(
                    f"the run in {url} never finished, so its tables may all be needed; "
                    "run it again, or delete them with --all"
                )
            if record and not (shared := record["store"]):
                needs[url] = record["tables"]
            if not files.exists(store):
                return Cleared(store, 0, 0, 0, [], shared)
        locks.enter_context(holding(store, sole=True, busy=_BUSY.format(store)))
        entries = _entries(store, everything)
        forgotten = {redacted(files.absolute(run).rstrip("/")) for run in settings.forget}
        if unknown := forgotten - {run for run, _ in entries.values()}:
            raise NldError(f"{store} knows no run {min(unknown)}; --dry-run lists its runs")
        dropped = {name for name, (run, _) in entries.items() if everything or run in forgotten}
        needs = {} if everything else needs
        needs |= dict(entry for name, entry in entries.items() if name not in dropped)
        needed = {stem_of(name) for tables in needs.values() for name in tables}
        return _clear(store, needed, dropped, dry_run)._replace(runs=sorted(needs), shared=shared)


def _clear_scratch(store: str, dry_run: bool) -> Cleared:
    """Delete the temporary store that a killed command left."""
    with (
        holding(store, sole=True, busy=_BUSY.format(store))
        if dry_run
        else discarded_after(store, _BUSY.format(store))
    ):
        return _clear(store, set(), set(), dry_run=True)


def _entries(store: str, everything: bool) -> dict[str, tuple[str, list[str]]]:
    """The runs that share a store, and their tables, by the name of each one's entry."""
    names = [f"{RUNS}/{name}" for name in files.names_in(files.join(store, RUNS))]
    entries = {}
    for name in filter(stem_of, names):
        content = files.read_bytes(files.join(store, name))
        try:
            entry = json.loads(content)
            entries[name] = entry["run"], entry["tables"]
        except (ValueError, KeyError, TypeError):
            if not everything:
                raise NldError(
                    f"{files.join(store, name)} is damaged, and it lists the tables that a run "
                    "needs; delete it to forget that run, or delete every table with --all"
                ) from None
            entries[name] = name, []
    return entries


def _clear(store: str, needed: set[str | None], dropped: set[str], dry_run: bool) -> Cleared:
    filesystem, top = files.locate(store)
    sizes = {name: info["size"] for name, info in files.files_under(store).items()}
    journal = files.join(store, CLEARING)
    stale = dropped | set(files.read_json(journal) if CLEARING in sizes else ())
    tables = set(filter(is_table, sizes))
    stale |= {name for name in tables if stem_of(name) not in needed}
    stale |= {name for name in sizes if files.is_partial(name.rpartition("/")[2])}
    stale &= sizes.keys()
    if not dry_run and (stale or CLEARING in sizes):
        _write_journal(journal, sorted(stale))
        for name in stale:
            filesystem.rm_file(f"{top}/{name}")
        files.remove(journal)
    size = sum(sizes[name] for name in stale)
    return Cleared(store, len(stale), size, len(tables - stale), [])


def _write_journal(journal: str, stale: list[str]) -> None:
    """List what is about to go, so that an interrupted clearing can be finished."""
    try:
        files.write_json(journal, stale)
    except OSError as error:
        # A full disk is when clearing is needed most.
        if error.errno not in files.NO_ROOM:
            raise
