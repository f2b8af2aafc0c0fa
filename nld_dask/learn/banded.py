"""A sparse matrix of any height, in little memory."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from typing import IO, Any, NamedTuple, Self
from weakref import finalize

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array, vstack

from nld_dask.arrays import Floats
from nld_dask.files import NO_ROOM


class _Place(NamedTuple):
    offset: int
    dtype: np.dtype[Any]
    length: int


class Banded:
    """Bands of rows. The last stays in memory, and any others wait in a temporary file."""

    def __init__(self, bands: Iterable[csr_array]) -> None:
        self._spilled: list[tuple[int, list[_Place]]] = []
        self._file: IO[bytes] | None = None
        self._owner: Banded | None = None
        bands = iter(bands)
        self._last = next(bands)
        (rows, width), self.nnz = self._last.shape, self._last.nnz
        for band in bands:
            last = self._last.tocsc()
            arrays = last.data, last.indices, last.indptr
            self._spilled.append((last.shape[0], list(map(self._put, arrays))))
            self._last, rows, self.nnz = band, rows + band.shape[0], self.nnz + band.nnz
        self.shape: tuple[int, int] = rows, width

    def __iter__(self) -> Iterator[csr_array | csc_array]:
        for height, places in self._spilled:
            data, indices, starts = map(self._get, places)
            yield csc_array((data, indices, starts), shape=(height, self.shape[1]))
        yield self._last

    def whole(self) -> csr_array:
        return vstack([band.tocsr() for band in self]) if self._spilled else self._last.tocsr()

    def by_columns(self) -> Self:
        """For many products. A band's columns meet the weights in order, which is far quicker."""
        turned = copy(self)
        turned._owner = self  # The file is closed when its owner goes.
        turned._last = self._last.tocsc()
        return turned

    def __matmul__(self, weights: Floats) -> Floats:
        return np.concatenate([band @ weights for band in self])

    def sum_of_rows(self, weights: Floats) -> Floats:
        """`matrix.T @ weights`: the sum of the rows under each column of weights."""
        total: Floats | None = None
        for band in self:
            part, weights = band.T @ weights[: band.shape[0]], weights[band.shape[0] :]
            total = part if total is None else np.add(total, part, out=total)
        assert total is not None
        return total

    def _put(self, array: NDArray[Any]) -> _Place:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115  It lives as long as the matrix.
            finalize(self, self._file.close)
        offset = self._file.tell()
        try:
            self._file.write(array.data)
            self._file.flush()
        except OSError as error:
            with suppress(OSError):  # Closing tries once more to write, and closes all the same.
                self._file.close()
            if error.errno in NO_ROOM:
                error.filename = f"{tempfile.gettempdir()} (TMPDIR can name a larger folder)"
            raise
        return _Place(offset, array.dtype, len(array))

    def _get(self, place: _Place) -> NDArray[Any]:
        assert self._file is not None
        self._file.seek(place.offset)
        return np.fromfile(self._file, place.dtype, place.length)
