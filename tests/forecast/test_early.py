"""Early alerts from the service and on Spark. All data are synthetic."""

import csv
import json
import random
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import spectre
from spectre.query import compiled_of
from spectre.rules.rule_set import compiled_rules_of
from spectre.service.watching.metrics import Metrics
from spectre.spark import match_recognize
from spectre.stream.forecast import early
from spectre.stream.forecast.early import Early
from spectre.stream.forecast.learner import Learner
from spectre.stream.hosted import HostedRuleStream, HostedStream, Hosting, Stored
from spectre.stream.progress import Lateness
from tests.forecast.test_truth import DEFINE, HEAD, counted, events
from tests.generators import seeds
from tests.rules.live.test_on_spark import Buckets
from tests.service.conftest import workplace  # noqa: F401  (a fixture)
from tests.service.running import rows_in, stream
from tests.stream import test_spark
from tests.stream.feeding import bag
from tests.stream.test_spark import job  # noqa: F401  (a fixture)
from tests.test_accelerators import MEASURES, contiguous, having, table_of, timed, with_gaps

UNPAID = f"{HEAD} PATTERN (A NOT B) DEFINE A AS kind = 0, B AS kind = 1 WITHIN 4800 FROM A"
TABLE = events(60_000, [0.1, 0.06, 0.04])
ADDED = ["early", "early_id", "early_opened", "early_variable", "early_probability"]


@pytest.fixture
def guessing(monkeypatch):
    """Any window may be given out at any look, and there is a look after each push."""
    draws = np.random.default_rng(0)
    monkeypatch.setattr(Learner, "probabilities", lambda _, seen, *__: draws.random(len(seen)))
    monkeypatch.setattr(early, "_REST_PER_LOOK", 0)


def verdicts(rows):
    """By what names a window. Each has one alert, and after it one verdict with the same values."""
    told = defaultdict(list)
    for row in (dict(row) for row in rows if row["early"]):
        status = row.pop("early")
        told[tuple(sorted(row.items()))].append(status)
    assert all(x in (["likely", "confirmed"], ["likely", "withdrawn"]) for x in told.values())
    return [dict(row) | {"early": statuses[1]} for row, statuses in told.items()]


def matches(rows):
    return bag({x: row[x] for x in row if x not in ADDED} for row in rows if not row["early"])


def assert_right(rows, opened="opened", least=1):
    """For windows that match once at most, from their first row."""
    matched, told = {row[opened] for row in rows if not row["early"]}, verdicts(rows)
    assert (
        len(told) >= least
        and max(Counter(x["early_opened"] for x in told).values(), default=1) == 1
    )
    for row in told:
        assert (row["early"] == "confirmed") == (row["early_opened"] in matched), row
    return told


def hosted(queries, schema, stored=None, **options):
    is_query = isinstance(queries, spectre.Query)
    kind, inner = (HostedStream, compiled_of) if is_query else (HostedRuleStream, compiled_rules_of)
    hosting = Hosting(Lateness(), 1, early=Early(0.7), **options)
    return kind.resumed(inner(queries), schema, stored, hosting)


def spread(row):
    return row | json.loads(row["match"])


@pytest.mark.parametrize("seed", seeds(40))
def test_each_alert_has_one_true_verdict(seed, guessing, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(early, "_EVENTS_PER_RULE", rng.choice([5, 1000]))
    keys, table = rng.choice(["PARTITION BY part", "PARTITION BY name", ""]), table_of(rng, 500)
    kinds = rng.sample([with_gaps, contiguous, timed, having, with_gaps, timed], 2)
    texts = {
        x: f"{keys} ORDER BY id {MEASURES} {kind(rng)}" for x, kind in zip("rs", kinds, strict=True)
    }
    texts = {name: text.replace("EVERY 300 EVENTS", "A") for name, text in texts.items()}
    is_query = seed % 2 == 0
    may_share = all("SKIP TILL" in x and "CONSUME" in x for x in texts.values())
    shared = [list(texts)] * may_share
    queries = (
        spectre.compile(texts["r"]) if is_query else spectre.compile_rules(texts, shared=shared)
    )
    own, plain = (
        hosted(queries, table.schema, on_error="skip"),
        queries.stream(table.schema, on_error="skip"),
    )
    rows, expected = [], []
    for batch in table.to_batches(rng.choice([5, 120])):
        rows += own.feed(pa.table(batch), batch["id"][-1].as_py()).to_pylist()
        expected.append(plain.push(batch))
        own = (
            hosted(queries, table.schema, Stored(own.snapshot()), on_error="skip")
            if rng.random() < 0.1
            else own
        )
    rows += own.feed(None, None, closes=True).to_pylist()
    expected = [x if is_query else x.combined() for x in [*expected, plain.close()]]
    assert matches(rows) == bag(row for each in expected for row in each.to_pylist())
    for own_rows in (
        [rows] if is_query else [[spread(x) for x in rows if x["rule"] == name] for name in texts]
    ):
        assert_right(own_rows, "began", 0)


def test_a_window_with_several_matches_goes_out_once(guessing):
    query = spectre.compile(f"{HEAD} PATTERN (A B) {DEFINE} WITHIN 60 EVENTS FROM EVERY 60 EVENTS")
    table, rows = events(3000, [0.1, 0.1, 0], keys=1), []
    own = hosted(query, table.schema)
    for start in range(0, 3000, 3):
        rows += own.feed(table[start : start + 3], start + 2).to_pylist()
    told = verdicts(rows + own.feed(None, None, closes=True).to_pylist())
    assert Counter(row["early_opened"] for row in told).most_common(1)[0][1] == 1
    assert {row["early"] for row in told} == {"confirmed", "withdrawn"}


def test_a_backlog_that_fails_leaves_no_trace(guessing):
    text = "PARTITION BY k ORDER BY t MEASURES A.t AS opened, 1 / (B.t - 9000) AS x PATTERN (A B)"
    query = spectre.compile(f"{text} DEFINE A AS kind = 0, B AS kind > 0 WITHIN 900 FROM A")
    good = events(12_000, [0.5, 0.1, 0.1])
    kinds = good["kind"].to_numpy().copy()
    kinds[[8800, 9000]] = 0, 1
    bad, own = good.set_column(2, "kind", [kinds]), hosted(query, good.schema)
    rows = own.feed(good[:1000], 999).to_pylist()
    with pytest.raises(spectre.DataError, match="division by zero") as failure:
        own.feed(bad[1000:], 11_999)
    assert own.watermark == 999 and failure.value.row > 8000
    rows += own.feed(good[1000:8000], 7999, closes=True).to_pylist()
    assert matches(rows) == bag(query.run(good[:8000]).to_pylist())
    assert_right(rows, least=300)


def write(name, table):
    pyarrow.csv.write_csv(table, f"in/{name}.csv")


@pytest.mark.usefixtures("workplace")
class TestCommand:
    WATCH = ("--watch", "in", "--until-idle", "0")

    def test_most_alerts_of_a_backlog_come_true(self):
        Path("query.sql").write_text(UNPAID)
        write("all", TABLE)
        stream(*self.WATCH, "--early", "0.8", "-o", "out.jsonl")
        rows = rows_in("out.jsonl")
        assert matches(rows) == bag(spectre.compile(UNPAID).run(TABLE).to_pylist())
        told = assert_right(rows, least=500)
        assert all(
            x["early_probability"] >= 0.8 and x["k"] == x["early_opened"] % 200 for x in told
        )
        assert 0.8 < np.mean([row["early"] == "confirmed" for row in told]) < 0.97

    def test_alerts_and_the_model_outlast_a_restart(self):
        Path("query.sql").write_text(UNPAID)
        options = [*self.WATCH, "--checkpoint", "state", "-o", "out.jsonl", "--early", "0.6"]
        write("a", TABLE[:50_000])
        stream(*options, "--keep-open")
        before = rows_in("out.jsonl")
        statuses = Counter(row["early"] for row in before)
        assert statuses["likely"] > statuses["confirmed"] + statuses["withdrawn"]
        write("b", TABLE[50_000:53_000])
        stream(*options)
        rows = rows_in("out.jsonl")
        assert_right(rows)
        assert any(row["early"] == "likely" for row in rows[len(before) :])

    def test_rules_learn_from_a_column_that_none_reads(self):
        Path("rules").mkdir()
        Path("rules/unpaid.sql").write_text(UNPAID)
        is_slow = TABLE["k"].to_numpy() % 2 == 0
        kinds = np.where(is_slow & (TABLE["kind"].to_numpy() == 1), 3, TABLE["kind"])
        plans = np.where(is_slow, "slow", "fast")
        write("all", TABLE.set_column(2, "kind", [kinds]).append_column("Price Plan", [plans]))
        options = ["--early", "0.97", "--learn", "price_plan", "-o", "out.jsonl"]
        stream(*self.WATCH, *options, query="rules")
        told = assert_right([spread(row) for row in rows_in("out.jsonl")], least=2000)
        assert np.mean([row["k"] % 2 == 0 for row in told]) > 0.9

    def test_they_can_be_turned_on_and_off_under_a_checkpoint(self):
        Path("query.sql").write_text(UNPAID)
        table = TABLE.append_column("plan", pa.repeat("any", len(TABLE)))
        options = [*self.WATCH, "--checkpoint", "state", "--keep-open", "-o", "out.csv"]
        asked = ["--early", "0.5", "--learn", "plan"]
        for number, more in enumerate([[], asked, []]):
            write(number, table[20_000 * number : 20_000 * (number + 1)])
            if number:
                assert "begun with other columns" in stream(*options, *more, code=4).stderr
                Path("out.csv").rename(f"{number}.csv")
            stream(*options, *more)
        rows = [x for name in ("1", "2", "out") for x in csv.DictReader(Path(f"{name}.csv").open())]  # noqa: SIM115
        found = sorted(int(row["opened"]) for row in rows if not row.get("early"))
        assert found == sorted(
            spectre.compile(UNPAID).run(TABLE, as_of=59_999)["opened"].to_pylist()
        )
        assert any(row.get("early") == "likely" for row in rows)

    @pytest.mark.parametrize(
        ("options", "measure", "code", "cause"),
        [
            (["--early", "80"], "opened", 2, "0<x<=1"),
            (["--learn", "kind"], "opened", 2, "--learn needs --early"),
            (["--early", "0.8", "--late", "repair"], "opened", 3, "do not go with repairs"),
            (["--early", "0.8", "--learn", "kynd"], "opened", 4, "no column 'kynd'"),
            (["--early", "0.8"], "Early", 3, "need a column named early"),
        ],
    )
    def test_refusals(self, options, measure, code, cause):
        Path("query.sql").write_text(UNPAID.replace("opened", measure))
        write("all", TABLE[:2000])
        assert cause in stream(*self.WATCH, *options, code=code).stderr


@pytest.mark.parametrize(
    ("select", "key"),
    [
        ("k AS who, opened", "who"),
        ("opened", "early_k"),
        ("-k AS k, opened", "early_k"),
        ("opened + 1 AS o, k AS who", "who"),
    ],
)
def test_an_alert_has_its_key_whatever_is_selected(select, key, guessing):
    query = spectre.compile(f"SELECT {select} FROM t MATCH_RECOGNIZE ({UNPAID})")
    rows = hosted(query, TABLE.schema).feed(TABLE[:500], 499).to_pylist()
    assert rows and all(row[key] == row["early_opened"] % 200 for row in rows)


@pytest.mark.parametrize("is_suspended", [False, True])
def test_a_rule_that_ends_between_two_looks_gets_its_true_verdicts(is_suspended, monkeypatch):
    monkeypatch.setattr(Learner, "probabilities", lambda _, seen, *__: np.ones(len(seen)))
    monkeypatch.setattr(early, "_REST_PER_LOOK", 10**9)
    define = "DEFINE A AS kind = 0, B AS 1 / (kind - 9) < 1 AND kind = 1"
    texts = {"ends": f"{HEAD} PATTERN (A B) {define} WITHIN 50 FROM A", "stays": UNPAID}
    own = hosted(spectre.compile_rules(texts), TABLE.schema, on_error="suspend")

    def feed(*rows):
        table = pa.table(list(zip(*rows, strict=True)), schema=TABLE.schema)
        return own.feed(table, rows[-1][0]).to_pylist()

    rows = feed((1, 1, 0), (2, 2, 0), (3, 3, 0)) + feed((4, 1, 1))
    if is_suspended:
        rows += feed((5, 2, 1), (6, 3, 9))
    else:
        own.update(spectre.compile_rules({"stays": UNPAID}))
    rows += own.feed(None, None, closes=True).to_pylist()
    told = assert_right([spread(row) for row in rows if row["rule"] == "ends"])
    assert {row["k"]: row["early"] for row in told} == {
        1: "confirmed",
        2: "withdrawn",
        3: "withdrawn",
    }


def test_the_metrics_count_matches_alone(guessing):
    rows = hosted(spectre.compile(UNPAID), TABLE.schema).feed(TABLE[:9000], 8999)
    metrics = Metrics(print, None, None, None, has_alerts=True)
    assert 0 < metrics.on_matches(rows, 0).matches == rows["early"].null_count < len(rows)


def test_buckets_learn_and_tell_of_keys_that_get_no_event():
    query, buckets, rows = spectre.compile(UNPAID), Buckets(2, TABLE.schema), []
    for batch in TABLE.to_batches(3000):
        rows += buckets(query, pa.table(batch), early=Early(0.8))
    tick = pa.table({"t": [62_000], "k": [-1], "kind": [3]})
    later = buckets(query, tick, early=Early(0.8))
    assert any(row["early"] == "likely" for row in later)
    rows += later + buckets(query, tick.set_column(0, "t", [[10**6]]), early=Early(0.8))
    assert np.mean([row["early"] == "confirmed" for row in assert_right(rows, least=200)]) > 0.75


def test_the_alerts_of_a_rule_that_goes_are_withdrawn(guessing):
    unkeyed = UNPAID.replace("PARTITION BY k", "").replace("kind = 1", "kind = 9")
    texts, buckets = {"stays": UNPAID, "goes": UNPAID, "lane": unkeyed}, Buckets(2, TABLE.schema)
    rows = buckets(spectre.compile_rules(texts), TABLE[:500], early=Early(0.5))
    rows += buckets(spectre.compile_rules({"stays": UNPAID}), TABLE[500:501], early=Early(0.5))
    told = verdicts(row for row in rows if row["rule"] != "stays")
    assert {(x["rule"], x["early"]) for x in told} == {("goes", "withdrawn"), ("lane", "withdrawn")}


@pytest.mark.spark
def test_structured_streaming(job):  # noqa: F811
    seconds, options = range(6000), {"early": 0.3, "learn": ["kind"], "ranges": 2}
    table = test_spark.events(seconds)
    job.add(table[:5000])
    before = job.run(test_spark.TIMED_OUT, **options)
    job.add(pa.concat_tables([table[5000:], test_spark.events([9000], "one", "other")]))
    rows = job.run(test_spark.TIMED_OUT, **options)
    assert any(row["early"] == "likely" for row in before)
    rows.sort(key=lambda row: row["early"] != "likely")
    assert matches(rows) == bag(spectre.compile(test_spark.TIMED_OUT).run(table).to_pylist())
    assert_right(rows, "ordered")
    with pytest.raises(spectre.QueryError, match="for a streaming DataFrame"):
        match_recognize(job.spark.range(3), counted("A B"), early=0.5)
