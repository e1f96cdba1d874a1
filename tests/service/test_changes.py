"""Checkpoints that hold only the keys that have changed."""

import os

import pyarrow as pa
import pytest

import spectre
from spectre.engine.places import PLACE
from spectre.engine.tuning import tuned
from spectre.query import compiled_of
from spectre.rules.rule_set import compiled_rules_of
from spectre.service.checkpoints import key_files
from spectre.service.checkpoints.folder import CheckpointFolder
from spectre.service.parts import Checkpoint
from spectre.stream.hosted import HostedRuleStream, HostedStream, Hosting, Stored
from spectre.stream.progress import Lateness
from tests.generators import seeds
from tests.rules.live.feeding import total
from tests.stream.feeding import TICKS, batch_rows, delayed, split
from tests.stream.test_properties import drawn

OPEN = "PARTITION BY k ORDER BY t MEASURES B.t AS b PATTERN (A B) WITHIN 1000000 FROM A CONSUME ALL"


class Kept:
    """A stream with its checkpoint."""

    def __init__(self, folder, query, schema, lateness=Lateness()):  # noqa: B008
        self.folder, self.store = folder, CheckpointFolder(folder, None)
        is_query = isinstance(query, spectre.Query)
        kind, inner = (
            (HostedStream, compiled_of) if is_query else (HostedRuleStream, compiled_rules_of)
        )
        arguments = inner(query), schema.append(PLACE)
        self.resume = lambda stored: kind.resumed(*arguments, stored, Hosting(lateness, 2))
        self.stream = self.resume(None)

    def push(self, table):
        return self.stream.push(table.append_column(PLACE, pa.repeat(1, len(table))))

    def save(self):
        snapshot, keys = self.stream.saved_changes()
        self.store.write(Checkpoint({}, {"snapshot": snapshot}, {}, False, keys))
        return keys

    def restart(self):
        self.store.close()
        self.store = CheckpointFolder(self.folder, None)
        saved = self.store.read()
        self.stream = self.resume(Stored(saved.operator["snapshot"], [saved.keys.keys]))


@pytest.mark.parametrize("seed", seeds(24))
def test_a_restart_from_a_chain_of_changes_gives_the_batch_result(seed, tmp_path, monkeypatch):
    case, query, rng = drawn(19, seed, partitioned=True, clocked=True, tie_free=True)
    monkeypatch.setattr(key_files, "_MOST_RECENT_BYTES", rng.pick(0, 500, 1 << 20))
    monkeypatch.setattr(key_files, "_MOST_FILES", 2)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    table, tick, is_rule = delayed(rng, case.table[:120], 3), TICKS[case.clock], rng.maybe(0.4)
    if (expected := batch_rows(query, table)) is None:
        return
    lateness, rows = rng.pick(Lateness(3 * tick), Lateness(0, "repair", 4 * tick)), []
    with tuned(resident_keys=rng.pick(0, 1000)):
        kept = Kept(
            tmp_path,
            spectre.compile_rules({"r": query}) if is_rule else query,
            table.schema,
            lateness,
        )
        for batch in [*split(rng, table), None]:
            try:
                found = kept.stream.close() if batch is None else kept.push(batch)
            except spectre.DataError:  # Without the late events, an evaluation may raise.
                assert lateness.late == "repair"
                return
            rows += (found["r"] if is_rule else found).to_pylist()
            if batch is not None and rng.maybe(0.6) and kept.save() and rng.maybe(0.2):
                kept.restart()
    assert total(rows) == total(expected), case


def test_a_checkpoint_costs_by_the_keys_that_changed_and_old_files_go(tmp_path):
    def events(times, keys):
        return pa.table({"t": times, "k": keys})

    kept = Kept(tmp_path, spectre.compile(OPEN), events([0], [0]).schema)
    kept.push(events(range(20_000), range(20_000)))
    assert len(kept.save().keys) == kept.stream.open_windows == 20_000
    (base,) = tmp_path.glob("keys-*")
    kept.push(events([20_000, 20_001, 20_002, 20_003], [7, -1, -2, -2]))
    assert len(kept.save().keys) == 2, "one is gone and one is new"
    assert (tmp_path / "checkpoint").stat().st_size < 5000 and base.exists()
    for start in range(30_000, 230_000, 10_000):
        kept.push(events(range(start, start + 10_000), range(100, 10_100)))
        kept.save()
        kept.store._keys._merge and kept.store._keys._merge.merged.result()
    assert not base.exists() and len(list(tmp_path.glob("keys-*"))) < 15
    kept.restart()
    assert kept.stream.open_windows == 20_000
    for path in tmp_path.glob("keys-*"):
        path.write_bytes(path.read_bytes()[1:])
    with pytest.raises(
        spectre.DataError, match=r"keys-\w+: this part of the checkpoint is damaged"
    ):
        kept.restart()
