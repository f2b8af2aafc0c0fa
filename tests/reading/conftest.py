import random

import pytest

from nld_dask.corpus.profiles import profile
from nld_dask.corpus.reviewing import review
from nld_dask.reading import CorpusOptions, read_corpus


@pytest.fixture
def write(tmp_path):
    """Write files, given by name, into a new folder."""

    def write(contents, folder="corpus"):
        for name, content in contents.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / folder

    return write


@pytest.fixture
def read():
    return lambda url, **options: read_corpus(str(url), CorpusOptions(**options))


@pytest.fixture
def read_file(write, read):
    return lambda name, content, **options: read(write({name: content}) / name, **options)


@pytest.fixture
def check(read):
    def check(url, **options):
        reading = read(url, **options)
        return review(
            profile(reading.documents),
            reading.rejections,
            notices=reading.notices,
            options=CorpusOptions(**options),
        )

    return check


@pytest.fixture
def essay():
    """A seeded text that passes for English and shares no run of words with another."""

    def essay(seed, words=120):
        generator = random.Random(seed)
        return " ".join(
            generator.choice(["the", "of", "and"])
            if at % 3 == 0
            else f"w{generator.randrange(10**6)}"
            for at in range(words)
        )

    return essay
