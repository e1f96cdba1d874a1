"""What an archive stores, in a folder and on S3. No Spark."""

import json
import sys
from pathlib import Path

import pytest

from spectre import DataError
from spectre.files.writing.conditional import ConditionalObject
from spectre.flow.archive import objects
from spectre.flow.archive.places import checkpoint_at, store_at
from tests.servers.s3 import SECRET


@pytest.fixture
def remote(s3, bucket):
    (store := store_at(s3.uri(f"{bucket}/a b"))).create({"keys": []})
    return store


@pytest.fixture(params=["folder", "s3"])
def root(request, tmp_path):
    return f"s3://{request.getfixturevalue('bucket')}" if request.param == "s3" else tmp_path


def put(file, content=b""):
    if file.is_remote:
        with file.uploading() as upload:
            Path(upload).write_bytes(content)
    else:
        Path(file.path).parent.mkdir(exist_ok=True)
        Path(file.path).write_bytes(content)


def add_file(folder):
    put(folder / "0.parquet")


def test_a_store_shows_whole_commits_once(root, monkeypatch):
    (store := store_at(root)).create({"keys": []})

    def write(folder):
        add_file(folder)
        store.sweep(0)
        assert folder.children(), "a part that is being written is spared"

    def fail(folder):
        write(folder)
        raise OSError("the disk is full")

    assert [store.append("w", batch, write) for batch in (0, 0, 1, 0)] == [True, False, True, False]
    before = store.read()
    with pytest.raises(DataError, match="disk is full"):
        store.append("w", 2, fail)
    with pytest.raises(DataError, match="disk is full"):
        store.replace(before["parts"], fail)
    assert all(store.read()[field] == before[field] for field in ("parts", "writers"))

    def write_beside_a_writer(folder):
        write(folder)
        assert store.append("w", 2, write)

    assert store.replace(before["parts"], write_beside_a_writer)
    assert not store.replace(before["parts"], add_file)
    store.sweep(60)
    assert all(store.rows_of(part).kind() for part in before["parts"])
    monkeypatch.setattr(objects, "_ABANDONED_SECONDS", 0)
    store.sweep(0)
    assert sorted((store.folder / "parts").children()) == sorted(store.read()["parts"])
    assert len(store.read()["parts"]) == 2 and not store.append("w", 2, write)


def test_a_store_refuses_what_is_not_its_own(root):
    store_at(f"{root}/a").create({"keys": []})
    with pytest.raises(DataError, match="has other keys"):
        store_at(f"{root}/a").create({"keys": ["k"]})
    with pytest.raises(DataError, match="neither empty nor an archive"):
        store_at(root).create({})
    with pytest.raises(DataError, match="this is no archive"):
        store_at(root).read()
    put(store_at(root).folder / "archive.json", b'{"version": 2}')
    with pytest.raises(DataError, match="has version 2"):
        store_at(root).read()


def test_a_checkpoint_keeps_the_name_of_its_writer(root):
    first, again, other = (checkpoint_at(f"{root}/{name}") for name in "aab")
    assert first == again and first[1] != other[1]
    assert first[0].removeprefix("file:") == f"{root}/a"


@pytest.mark.parametrize("name", ["archive.new", ".spectre-0.tmp"])
def test_a_creation_that_was_killed_is_done_again(tmp_path, name):
    (tmp_path / name).write_text("{")
    (store := store_at(tmp_path)).create({"keys": []})
    assert store.read()["definition"] == {"keys": []}
    store.sweep(0)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(("rival", "is_new"), [("other", True), ("w", False)])
def test_a_commit_between_reading_and_writing_is_not_lost(remote, monkeypatch, rival, is_new):
    def overtaken(*arguments):
        monkeypatch.undo()

        assert remote.append(rival, 0, add_file)
        return ConditionalObject.replace(*arguments)

    def write(folder):
        monkeypatch.setattr(ConditionalObject, "replace", overtaken)

    assert remote.append("w", 0, write) == is_new
    state = remote.read()
    assert set(state["writers"]) == {"w", rival} and len(state["parts"]) == 1 + is_new


def test_a_commit_whose_answer_is_lost_counts_once(remote, monkeypatch):
    def unanswered(*arguments):
        monkeypatch.undo()
        return not ConditionalObject.replace(*arguments)

    def write(folder):
        monkeypatch.setattr(ConditionalObject, "replace", unanswered)

    assert remote.append("w", 0, write) and len(remote.read()["parts"]) == 1


def test_files_that_were_swept_are_neither_committed_nor_read(remote, monkeypatch):
    monkeypatch.setattr(objects, "_ABANDONED_SECONDS", 0)
    with pytest.raises(DataError, match="took over a day"):
        remote.append("w", 0, lambda folder: (add_file(folder), remote.sweep(0)))
    assert remote.append("w", 0, add_file)
    parts = remote.read()["parts"]
    assert len(remote.files_of(parts)) == 1
    remote.replace(parts, add_file), remote.sweep(0)
    with pytest.raises(DataError, match="longer keep="):
        remote.files_of(parts)


def test_a_store_that_ignores_conditions_is_refused(s3, bucket, monkeypatch):
    put_if = ConditionalObject._put
    monkeypatch.setattr(ConditionalObject, "_put", lambda *x: put_if(*x[:2], "overwrite"))
    with pytest.raises(DataError, match="ignores the condition"):
        store_at(f"s3://{bucket}").create({})
    assert not store_at(f"s3://{bucket}").folder.children()


def test_errors_name_the_cure_and_no_secret(s3, remote, monkeypatch):
    with pytest.raises(DataError, match="cannot write the archive") as caught:
        store_at(s3.uri("no-such-bucket/a")).create({})
    assert SECRET not in str(caught.value) + json.dumps(remote.read())
    monkeypatch.setitem(sys.modules, "obstore.store", None)
    with pytest.raises(DataError, match=r"spectre-cep\[stores\]"):
        remote.read()
