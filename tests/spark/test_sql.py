"""MATCH_RECOGNIZE inside Spark SQL."""

import pytest

import spectre
from spectre.spark import sql, stats
from spectre.statements.clauses import locate, tokenize

RISE = (
    "MATCH_RECOGNIZE (ORDER BY t MEASURES A.t AS t, B.v AS v PATTERN (A B{1}) DEFINE B AS v > A.v)"
)


def located(statement):
    tokens = tokenize(statement)
    (index,) = (i for i, token in enumerate(tokens) if token.kind == "clause")
    clause = locate(statement, tokens, index)
    spans = [*clause.ctes, range(clause.relation, index)]
    return [statement[tokens[span[0]].start : tokens[span[-1]].end] for span in spans]


@pytest.mark.parametrize(
    ("statement", "parts"),
    [
        ("SELECT * FROM db.`a``b (` AS x @ m", ["db.`a``b (` AS x"]),
        ("SELECT * FROM a JOIN (SELECT 1, 2 FROM b) @ ON true", ["(SELECT 1, 2 FROM b)"]),
        ("SELECT * FROM a, range(1, 5) @", ["range(1, 5)"]),
        ("SELECT * FROM (db.from @ m JOIN b)", ["db.from"]),
        (r"SELECT '\' MATCH_RECOGNIZE (', r'\' /* /* */ MATCH_RECOGNIZE ( */ FROM t @", ["t"]),
        ("SELECT match_recognize FROM t -- MATCH_RECOGNIZE (\n @", ["t"]),
        ("WITH a (x) AS (SELECT 1), b AS (FROM a @) TABLE b", ["WITH a (x) AS (SELECT 1)", "a"]),
        ("WITH a AS (SELECT * FROM t @) TABLE a", ["t"]),
        ("SELECT * FROM (WITH a AS (SELECT 1) TABLE a), t @", ["t"]),
        (
            "WITH a AS (SELECT 1) SELECT (SELECT 2), * FROM (WITH b (TABLE a) FROM b @)",
            ["WITH a AS (SELECT 1)", "WITH b (TABLE a)", "b"],
        ),
        ("SELECT a FROM t GROUP BY a WITH CUBE HAVING a IN (SELECT 1) UNION FROM u @", ["u"]),
    ],
)
def test_the_relation_before_a_clause_and_the_tables_it_sees(statement, parts):
    found = located(statement.replace("@", r"match_recognize (PATTERN (A) DEFINE A AS s = ')\')"))
    assert found == parts


@pytest.fixture
def ticks(spark):
    values = "(1, 1), (2, 3), (3, 0), (4, 5), (5, 2), (6, 1)"
    spark.sql(f"CREATE TEMP VIEW ticks AS SELECT /*+ COALESCE(1) */ * FROM VALUES {values} x(t, v)")
    yield
    spark.catalog.dropTempView("ticks")


@pytest.mark.spark
def test_patterns_in_ctes_and_joins_feed_each_other(spark, ticks):
    second = RISE.replace("A.v", "A.v + :gain")
    statement = f"""WITH early AS (SELECT * FROM ticks WHERE t < :before),
        rises AS (SELECT early.* FROM early {RISE})
        SELECT m.t, m.v, ticks.v AS own, '{{:gain}}' AS text
        FROM (SELECT * FROM rises) r {second} AS m JOIN ticks USING (t)"""
    views = spark.catalog.listTables()
    found = sql(spark, statement, params={"before": 6, "gain": 1})
    assert list(map(tuple, found.collect())) == [(1, 5, 1, "{:gain}")]
    assert spark.catalog.listTables() == views
    assert (stats(found).events, stats(found).matches, stats(found).ranges) == (5 + 2, 2 + 1, 2)


@pytest.mark.spark
def test_a_view_can_hold_a_pattern_and_says_that_it_is_not_live(spark, ticks):
    with pytest.warns(UserWarning, match="holds the matches of this moment"):
        sql(spark, f"CREATE TEMP VIEW rises AS SELECT v FROM ticks {RISE} WHERE v > 3")
    assert [row.v for row in spark.table("rises").collect()] == [5]
    spark.catalog.dropTempView("rises")


@pytest.mark.spark
@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (f"SELECT *\nFROM ticks {RISE.replace('B.v', '►w')}", "there is no column 'w'"),
        (f"SELECT *\nFROM ticks {RISE.replace('PATTERN', '►PATERN')}", "PATTERN"),
        (f"SELECT *\nFROM ►tocks {RISE}", "`tocks` cannot be found"),
        (f"SELECT *\nFROM ►{RISE}", "follows a table"),
        ("SELECT *\nFROM ticks MATCH_RECOGNIZE ►(PATTERN (A)", "never closed"),
    ],
)
def test_errors_point_into_the_statement(spark, ticks, statement, message):
    with pytest.raises(spectre.QueryError, match=message) as raised:
        sql(spark, statement.replace("►", ""))
    assert (raised.value.line, raised.value.column) == (2, statement.index("►") - 8)


@pytest.mark.spark
def test_a_statement_warns_of_a_second_meaning_unless_a_dialect_is_chosen(spark, ticks, recwarn):
    def halves(measure="B.v / 2", **options):
        found = sql(
            spark, f"SELECT v FROM ticks {RISE.replace('B.v', measure)} ORDER BY t", **options
        )
        return [row.v for row in found.collect()]

    message = r"B\.v / 2 truncates to an integer, but in Spark it gives a DOUBLE\. Pass dialect="
    with pytest.warns(UserWarning, match=message) as warned:
        assert halves() == [1, 2]
    assert warned[0].filename == __file__
    assert halves(dialect="trino") == [1, 2]
    assert halves(dialect="spark") == [1.5, 2.5]
    assert halves(r"B.v || '\')'", dialect="spark") == ["3')", "5')"]
    assert halves("B.v * 2") == [6, 10]
    assert [each for each in recwarn if "dialect" in str(each.message)] == []
