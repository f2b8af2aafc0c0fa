"""The zip archive that a Word or Excel file is."""

import io
import zipfile

from nld_dask.corpus.storage import ZIP_ERRORS, too_large
from nld_dask.errors import NldError


def open_package(data: bytes, limit: int) -> zipfile.ZipFile:
    """An Office file, whose XML is within the limit. zipfile holds entries to their stated size."""
    try:
        package = zipfile.ZipFile(io.BytesIO(data))
    except ZIP_ERRORS:
        raise NldError("damaged, password-protected or in an older format; save it again") from None
    parts = [part for part in package.infolist() if "/media/" not in part.filename]
    if sum(part.file_size for part in parts) > limit:
        raise too_large(limit)
    return package
