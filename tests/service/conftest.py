import pytest


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A current folder with an empty folder `in`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
