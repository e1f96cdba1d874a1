"""What `compile` takes around the clause: WHERE, select lists, and UNION ALL."""

import pyarrow as pa
import pytest

import spectre

EVENTS = pa.table(
    {"k": [1, 2] * 6, "t": range(12), "v": [1, 5, 0, 6, 3, None, 2, 9, 0, 4, 7, 8], "w": range(12)}
)
CLAUSES = [
    "PARTITION BY k ORDER BY t MEASURES A.t AS a, B.v - A.v AS up "
    "PATTERN (A B) DEFINE B AS v > PREV(v)",
    "ORDER BY t MEASURES A.t AS a, NEXT(B.v) AS up "
    "PATTERN (A B) WITHIN 3 EVENTS FROM A CONSUME ALL",
    "ORDER BY t MEASURES A.t AS a, 6 / B.v AS up PATTERN (A B) DEFINE B AS v > A.v WITHIN 5 FROM A",
]
LOGINS = pa.table({"who": ["x", "y"], "at": [1, 4]})
PAYMENTS = pa.table({"payer": ["y", "x", "y"], "paid_at": [2, 3, 5], "amount": [5, 6, 7]})
UNION = """SELECT * FROM (
  SELECT who, at, 'login' AS kind, NULL AS amount FROM logins
  UNION ALL SELECT payer, paid_at, 'pay', amount FROM payments
) MATCH_RECOGNIZE (PARTITION BY who ORDER BY at MEASURES B.amount AS amount PATTERN (A B)
  DEFINE A AS kind = 'login', B AS kind = 'pay')"""


def streamed(query, events):
    stream, found = query.stream(events.schema), []
    for batch in events.to_batches(5):
        found.append(stream.push(batch))
        stream = query.restore(stream.snapshot())
    return pa.concat_tables([*found, stream.close()])


def around(clause):
    return f"""SELECT a, up * 2 AS twice FROM (SELECT * FROM events WHERE v <> 0)
        MATCH_RECOGNIZE ({clause}) WHERE a <> 3"""


def expected(clause):
    kept = pa.Table.from_pylist([row for row in EVENTS.to_pylist() if row["v"]])
    rows = spectre.compile(clause).run(kept).sort_by("a").to_pylist()
    return [{"a": x["a"], "twice": x["up"] and x["up"] * 2} for x in rows if x["a"] != 3]


@pytest.mark.parametrize("clause", CLAUSES)
def test_rows_that_where_drops_are_no_events(clause):
    query = spectre.compile(around(clause))
    rules = spectre.compile_rules({"rule": around(clause), "other": CLAUSES[0]})
    assert len(expected(clause)) > 2
    for found in (query.run(EVENTS), streamed(query, EVENTS), rules.run(EVENTS)["rule"]):
        assert found.sort_by("a").to_pylist() == expected(clause)


@pytest.mark.parametrize("clause", CLAUSES)
def test_the_same_on_spark(spark, clause):
    import spectre.spark

    frame = spark.createDataFrame(EVENTS.to_pylist(), "k long, t long, v long, w long")
    found = spectre.spark.match_recognize(frame, around(clause)).orderBy("a").collect()
    assert [row.asDict() for row in found] == expected(clause)


def test_each_source_has_its_own_columns():
    query, tables = spectre.compile(UNION), {"logins": LOGINS, "payments": PAYMENTS}
    matches = {"who": ["x", "y"], "amount": [6, 7]}
    assert query.run(tables).sort_by("who").to_pydict() == matches
    stream = query.stream({name: table.schema for name, table in tables.items()})
    found = [stream.push(table, source=name) for name, table in tables.items()]
    assert pa.concat_tables([*found, stream.close()]).sort_by("who").to_pydict() == matches


def test_one_input_cannot_be_two_tables():
    with pytest.raises(spectre.QueryError, match="several tables"):
        spectre.compile(UNION).run(LOGINS)


def test_from_may_come_first():
    query = spectre.compile(f"FROM events MATCH_RECOGNIZE ({CLAUSES[0]})")
    assert query.run(EVENTS) == spectre.compile(CLAUSES[0]).run(EVENTS)
