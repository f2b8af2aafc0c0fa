from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REPOSITORY = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which lies beside the checkout or is absent."""
    folder = REPOSITORY.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data, which is not part of the repository")
    return folder


@pytest.fixture
def plain_figures(monkeypatch):
    """Skips the drawing of figures in this process, which is most of a small run's time."""
    from nld_dask.pages import figures

    monkeypatch.setattr(figures, "picture", lambda _: figures.Picture(b"<svg/>", b"%PDF", 1))
