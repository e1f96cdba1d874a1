"""A stored snapshot of a rule set stays readable.

`python -m tests.rules.live.test_snapshots` writes the fixture of the current version, if it is new.
"""

import datetime as dt
import json
from decimal import Decimal
from pathlib import Path

import pytest

import spectre
from spectre.language import stored_values
from spectre.language.values import scalar
from spectre.stream.snapshots import VERSION
from tests.rules.live.feeding import Fed, total
from tests.stream.test_snapshots import EVENTS

FIXTURES = Path(__file__).parent / "snapshots"
# These, and the events, are part of the fixtures, and must never change.
RULES = {
    "each": """PARTITION BY who ORDER BY ts, id MEASURES MATCH_NUMBER() AS n, B.tags AS tags
        PATTERN (A EACH B) DEFINE A AS kind IN :kinds, B AS kind = 'b' AND pos > :least
        WITHIN 20 SECONDS FROM A CONSUME (B)""",
    "quiet": """PARTITION BY who ORDER BY ts, id MEASURES A.id AS a, B.id AS b
        AFTER MATCH SKIP FOR 9 SECONDS PATTERN (A B) DEFINE A AS kind = 'b', B AS kind IN :kinds
        WITHIN 30 SECONDS FROM A""",
    "asleep": """ORDER BY ts MEASURES A.id AS a PATTERN (A B)
        DEFINE A AS kind IN :kinds, B AS id = 120 WITHIN 60 SECONDS FROM A""",
    "suspended": "ORDER BY ts MEASURES A.id AS a PATTERN (A) DEFINE A AS 1 / id > 5",
}


def compiled(kinds):
    params = {"kinds": kinds, "least": Decimal("-30.5")}
    return spectre.compile_rules(RULES, params=params, shared=[["each", "quiet"]])


def begun():
    options = {"lateness": "3 seconds", "late": "repair", "retention": "30 seconds"}
    fed = Fed(compiled(["a", "c"]), EVENTS.schema, on_error="suspend", **options)
    for number, batch in enumerate(EVENTS[:83].to_batches(1)):
        fed.take(fed.stream.push(batch))
        if number == 75:
            fed.update(compiled(["a"]))
    return fed


@pytest.mark.parametrize("version", range(2, VERSION + 1))
def test_a_stored_snapshot_goes_on_as_its_stream_would(version):
    straight, restored = begun(), begun()
    restored.stream = restored.rules.restore((FIXTURES / f"rules.v{version}").read_bytes())
    assert not restored.stream.changes and list(restored.stream.suspended) == ["suspended"]
    for fed in (straight, restored):
        fed.take(fed.stream.push(EVENTS[83:]))
        fed.close()
    for name in ("each", "quiet", "asleep"):
        assert total(restored.rows[name]) == total(straight.rows[name]) and straight.rows[name]


def test_a_value_of_every_type_is_stored_as_it_was():
    moment = dt.datetime(2020, 1, 2, 3, 4, 5, 6)
    values = [None, True, 1, 2**40, 10**30, 0.1, float("inf"), Decimal("-1.50"), "é'", b"\xff\0"]
    values += [moment, moment.replace(tzinfo=dt.timezone.utc), moment.date(), moment.time()]
    values += [dt.timedelta(days=1, microseconds=1)]
    arguments = {str(n): scalar(x, 0) for n, x in enumerate(values)}
    stored = json.loads(
        json.dumps(stored_values.store(arguments | {"all": (*arguments.values(),)}))
    )
    loaded = stored_values.load(stored)
    for pair in zip(arguments.values(), loaded.pop("all"), loaded.values(), strict=True):
        assert len({(each.type, each.expr.kind, each.expr.value) for each in pair}) == 1


if __name__ == "__main__":
    FIXTURES.mkdir(exist_ok=True)
    with (FIXTURES / f"rules.v{VERSION}").open("xb") as file:
        file.write(begun().stream.snapshot())
