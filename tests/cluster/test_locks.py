import errno
import fcntl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import patch

import pytest

from nld_dask.base import files
from nld_dask.base.errors import Unavailable
from nld_dask.engine.storage import locks
from nld_dask.engine.storage.locks import holding
from nld_dask.engine.storage.store import held_store


@pytest.fixture(autouse=True)
def quick_renewals(monkeypatch):
    monkeypatch.setattr(locks, "RENEWAL_SECONDS", 0.1)


def hold(folder, sole):
    return holding(folder, sole=sole, busy="busy")


@contextmanager
def taken_over(folder):
    """Only the dead get a short lease, since a busy machine could let a living one lapse."""
    with ExitStack() as held:
        with patch.object(locks, "LEASE_SECONDS", 0.3):
            lock = held.enter_context(hold(folder, True))
        yield lock


@pytest.mark.parametrize(("first", "second"), [(True, True), (True, False), (False, True)])
def test_a_sole_holder_excludes_all_others(folder, first, second):
    with hold(folder, first) as lock:
        with pytest.raises(Unavailable, match="busy"), hold(folder, second):
            pass
        lock.confirm()
    with hold(folder, second), hold(f"{folder}/other", True):
        pass


def test_sharers_do_not_exclude_each_other(folder):
    with hold(folder, False) as one, hold(folder, False):
        assert not locks.is_alone(one)
    assert not files.names_in(folder)


def test_of_many_that_start_together_never_two_hold(folder):
    gate, refused, holders = threading.Barrier(4), threading.Semaphore(0), []

    def contend(_):
        gate.wait()
        with suppress(Unavailable), hold(folder, True):
            holders.append(True)
            assert all(refused.acquire(timeout=20) for _ in range(3))
        refused.release()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(contend, range(4)))
    assert len(holders) == 1


def test_the_lock_of_a_dead_holder_lapses_and_a_sleeper_learns_of_it(folder):
    abandoned = locks.Lock(folder, f".{'0' * 32}.sole.lock")
    files.write_bytes(abandoned.url, b"never renewed")
    with taken_over(folder), pytest.raises(Unavailable, match="took over"):
        abandoned.confirm()
    assert not files.names_in(folder)


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK])
def lose_flock(request, monkeypatch):
    def flock(*_):
        raise OSError(request.param, "this mount has no flock")

    return lambda: monkeypatch.setattr(fcntl, "flock", flock)


def test_without_flock_a_lock_holds_and_that_of_a_killed_holder_lapses(tmp_path, lose_flock):
    lose_flock()
    with hold(str(tmp_path), True) as lock:
        with pytest.raises(Unavailable, match="busy"), hold(str(tmp_path), False):
            pass
        left = files.read_bytes(lock.url)
    files.write_bytes(lock.url, left)
    # The second is what a host with `flock` leaves.
    files.write_bytes(f"{tmp_path}/.{'0' * 32}.shared.lock", b"")
    with taken_over(str(tmp_path)) as later:
        assert files.names_in(str(tmp_path)) == [later.name]


def test_hosts_with_and_without_flock_exclude_each_other(tmp_path, lose_flock, monkeypatch):
    def refused():
        with pytest.raises(Unavailable, match="busy"), hold(str(tmp_path), True):
            pass

    flock = fcntl.flock
    for holder_has_it in (True, False):
        if not holder_has_it:
            lose_flock()
        with hold(str(tmp_path), True):
            lose_flock() if holder_has_it else monkeypatch.setattr(fcntl, "flock", flock)
            refused()
            monkeypatch.setattr(fcntl, "flock", flock)


def test_half_written_files_are_swept_only_when_no_one_may_be_writing(tmp_path):
    partial = tmp_path / "trees" / files.partial_name()
    with held_store(str(tmp_path)):
        with held_store(str(tmp_path)):
            files.write_bytes(str(partial), b"half")
        assert partial.exists()
    assert not partial.exists()
