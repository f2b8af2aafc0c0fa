"""The task graph: tasks that take each other's results as arguments, under keys derived from them.

A task's key is a digest of its function and its arguments, so no input can be forgotten. The key
names the task's tables in the store. A table that exists is therefore right, and reruns, resuming
and added documents are one mechanism.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from inspect import isfunction
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from nld_dask import __version__
from nld_dask.base import files
from nld_dask.engine.storage.store import STORE_FORMAT, Table

Where = TypeVar("Where")


@dataclass(frozen=True)
class Value:
    """The result of a task that stores nothing. Dask hands it to the tasks that take it."""

    key: str


@dataclass(frozen=True)
class Located(Generic[Where]):
    """An argument that counts for what it is, and not for where it happens to lie."""

    digest: str
    place: Where


@dataclass(frozen=True)
class _Packed:
    """An argument that is an Arrow table, as Parquet.

    That keeps a graph small, and a pickled slice of a table would hold the whole of it.
    """

    parquet: bytes


@dataclass(frozen=True, eq=False)
class Task:
    """A call of a function, which depends on its arguments alone and may run twice."""

    key: str
    stage: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    tables: tuple[Table, ...]
    """Where its results are stored. With none, its result is a `Value`."""
    needs: tuple[str, ...]
    """The keys of the tasks whose tables or values are among its arguments."""
    seconds: float
    """A rough guess at its cost, which only decides whether a cluster is worth starting."""

    def run(
        self,
        values: dict[str, Any],
        writing: Callable[[str], AbstractContextManager[object]] = nullcontext,
    ) -> Any:
        """Call the function, and store each table within `writing`, which is given its URL."""
        result = self.function(*_opened(list(self.arguments), values))
        if not self.tables:
            return result
        contents = [result] if isinstance(result, pa.Table) else result
        for table, content in zip(self.tables, contents, strict=True):
            with writing(table.url):
                table.write(content)
        return None


class Graph:
    """The tasks of one command. Adding a task runs nothing."""

    def __init__(self, store: str) -> None:
        self.store = files.absolute(store)
        self.used: set[str] = set()
        """The names of all the tables that the tasks write or read."""
        self._tasks: dict[str, Task] = {}
        self._makers: dict[str, str] = {}

    def table(
        self,
        stage: str,
        function: Callable[..., pa.Table],
        *arguments: Any,
        folder: str | None = None,
        seconds: float = 0,
    ) -> Table:
        """Add a task whose result is stored, by default in a folder named after the stage."""
        return self._add(stage, [folder or stage], function, arguments, seconds).tables[0]

    def tables(
        self,
        stage: str,
        function: Callable[..., Iterable[pa.Table]],
        *arguments: Any,
        folders: Sequence[str],
        seconds: float = 0,
    ) -> tuple[Table, ...]:
        """Add a task that gives a table for each of some folders of the store."""
        return self._add(stage, folders, function, arguments, seconds).tables

    def value(self, stage: str, function: Callable[..., Any], *arguments: Any) -> Value:
        """Add a task whose result is not worth storing.

        A task that takes the `Value` as an argument, or in a list that is one, gets the result.
        """
        return Value(self._add(stage, (), function, arguments, 0).key)

    def pending(self, wanted: Iterable[Table]) -> dict[str, Task]:
        """The tasks that must run for some tables to exist, by their keys."""
        folders: dict[str, set[str]] = {}

        def exists(table: Table) -> bool:
            folder, _, name = table.url.rpartition("/")
            if folder not in folders:
                folders[folder] = set(files.names_in(folder))
            return name in folders[folder]

        pending: dict[str, Task] = {}
        keys = [self._makers[table.name] for table in wanted if table.name in self._makers]
        while keys:
            task = self._tasks[keys.pop()]
            if task.key not in pending and not (task.tables and all(map(exists, task.tables))):
                pending[task.key] = task
                keys += task.needs
        return {key: task for key, task in self._tasks.items() if key in pending}

    def _add(
        self,
        stage: str,
        folders: Sequence[str],
        function: Callable[..., Any],
        arguments: tuple[Any, ...],
        seconds: float,
    ) -> Task:
        inputs: list[Table | Value] = []
        arguments = tuple(
            _Packed(files.parquet_bytes(argument)) if isinstance(argument, pa.Table) else argument
            for argument in arguments
        )
        call = STORE_FORMAT, __version__, folders, function, arguments
        digest = _digest(json.dumps(call, default=partial(_identity, inputs)).encode())
        # Commands with different stores may share a scheduler, and must not share its tasks.
        key = f"{stage}-{digest}{_digest(self.store.encode())[:8]}"
        if key not in self._tasks:
            tables = tuple(Table(self.store, name) for name in _table_names(folders, digest))
            read = [table.name for table in inputs if isinstance(table, Table)]
            needs = [self._makers[name] for name in read if name in self._makers]
            needs += [value.key for value in inputs if isinstance(value, Value)]
            needs = list(dict.fromkeys(needs))
            self._tasks[key] = Task(key, stage, function, arguments, tables, (*needs,), seconds)
            self._makers |= {table.name: key for table in tables}
            self.used.update(read, (table.name for table in tables))
        return self._tasks[key]


def _table_names(folders: Sequence[str], digest: str) -> Iterator[str]:
    for index, folder in enumerate(folders):
        yield f"{folder}/{digest}{f'-{index}' if folders.count(folder) > 1 else ''}.parquet"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def _identity(inputs: list[Table | Value], argument: Any) -> Any:
    """What stands in a key for an argument that is not JSON. Tables and values go to `inputs`.

    Neither counts by the store's address, so a store can be moved.
    """
    match argument:
        case Table() | Value():
            inputs.append(argument)
            return {"result": argument.name if isinstance(argument, Table) else argument.key[:-8]}
        case Located():
            json.dumps(argument.place, default=partial(_note_table, inputs))
            return {"content": argument.digest}
        case np.ndarray() if argument.dtype != object:
            return {argument.dtype.str: [argument.shape, _digest(argument.tobytes())]}
        case np.generic():
            return argument.item()
        case pa.Table():
            return {"table": argument.to_pydict()}
        case _Packed():
            return {"parquet": _digest(argument.parquet)}
        case set() | frozenset():
            return {"set": sorted(argument)}
        case range():
            return {"range": [argument.start, argument.stop, argument.step]}
        case BaseModel():
            return {_name_of(type(argument)): dict(argument)}
        case _ if is_dataclass(argument) and not isinstance(argument, type):
            return {_name_of(type(argument)): [getattr(argument, f.name) for f in fields(argument)]}
        case _ if isfunction(argument) and not argument.__closure__:
            return {"function": _name_of(argument)}
    raise TypeError(f"a task's key cannot be derived from {argument!r:.80}")


def _note_table(inputs: list[Table | Value], part: Any) -> None:
    if isinstance(part, Table):
        inputs.append(part)


def _name_of(definition: Any) -> str:
    return f"{definition.__module__}.{definition.__qualname__}"


def _opened(argument: Any, values: dict[str, Any]) -> Any:
    """An argument as the task's function takes it."""
    if isinstance(argument, Value):
        return values[argument.key]
    if isinstance(argument, _Packed):
        return pq.ParquetFile(pa.BufferReader(argument.parquet)).read(use_threads=False)
    return [_opened(item, values) for item in argument] if type(argument) is list else argument
