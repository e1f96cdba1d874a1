import pytest

from spectre.files.options import ReadOptions
from spectre.files.source import open_inputs


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Writes a file into the current folder, which is a new one."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(notes):
    def read_all(*patterns, **options):
        with open_inputs(patterns, ReadOptions(**options), note=notes.append) as source:
            table = source.batches().read_all()
            notes.extend(source.remarks(table.column_names))
            assert table.num_rows == source.num_rows
            return table

    return read_all
