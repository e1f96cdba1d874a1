"""`spectre.sql`, beside `spectre.spark.sql`."""

import pyarrow as pa
import pytest

import spectre

TABLES = {
    "prices": pa.table({"sym": ["a", "b"] * 4, "t": range(8), "p": [1, 9, 2, 7, 1, 8, 5, 3]}),
    "firms": pa.table({"sym": ["a", "b"], "sector": ["oil", "gas"]}),
    "quotes": pa.table({"ticker": ["b"], "quoted": [8], "bid": [4]}),
}
RISES = """MATCH_RECOGNIZE (PARTITION BY sym ORDER BY t MEASURES A.t AS t, B.p - A.p AS up
  PATTERN (A B) DEFINE B AS p > A.p)"""
EACH = "MATCH_RECOGNIZE (ORDER BY t MEASURES A.t AS t PATTERN (A) DEFINE A AS {})"
STATEMENTS = {
    f"SELECT * FROM prices {RISES} ORDER BY t": [("a", 0, 1), ("b", 3, 1), ("a", 4, 4)],
    f"WITH late AS (SELECT * FROM prices WHERE t > 2) SELECT t FROM late {RISES} ORDER BY t": [
        (3,),
        (4,),
    ],
    f"SELECT t FROM prices {RISES} m WHERE m.up > :least": [(4,)],
    f"SELECT f.sector, m.up FROM prices {RISES} m JOIN firms f ON f.sym = m.sym ORDER BY m.t": [
        ("oil", 1),
        ("gas", 1),
        ("oil", 4),
    ],
    f"""SELECT t FROM (SELECT p.* FROM prices p JOIN firms f USING (sym) WHERE sector = 'gas')
        {RISES}""": [(3,)],
    f"""SELECT t FROM (SELECT * FROM prices UNION ALL SELECT ticker, quoted, bid FROM quotes)
        {RISES} WHERE sym = 'b' ORDER BY t""": [(3,), (7,)],
    f"""SELECT t FROM (SELECT *, AVG(p) OVER (PARTITION BY sym) AS mean FROM prices)
        {EACH.format("p > mean + 2")} ORDER BY t""": [(1,), (6,)],
    f"SELECT sym, COUNT(*) AS n FROM prices {RISES} GROUP BY sym ORDER BY n DESC LIMIT 1": [
        ("a", 2)
    ],
    f"""SELECT * FROM (SELECT * FROM prices {RISES}) MATCH_RECOGNIZE (ORDER BY t
        MEASURES A.t AS a, B.t AS b PATTERN (A B) DEFINE B AS up > A.up)""": [(3, 4)],
    f"SELECT t FROM prices {EACH.format('p > (SELECT MAX(bid) * 2 FROM quotes)')}": [(1,)],
    f"""SELECT COUNT(*) AS n FROM prices
        {EACH.format("sym IN (SELECT sym FROM firms WHERE sector = 'gas')")}""": [(4,)],
}
CASES = pytest.mark.parametrize(
    ("statement", "expected"), STATEMENTS.items(), ids=range(len(STATEMENTS))
)


@CASES
def test_on_duckdb(statement, expected):
    found = spectre.sql(statement, TABLES, params={"least": 1})
    assert [tuple(row.values()) for row in found.to_pylist()] == expected


@pytest.fixture(scope="module")
def views(spark):
    for name, table in TABLES.items():
        spark.createDataFrame(table.to_pandas()).createOrReplaceTempView(name)
    yield
    for name in TABLES:
        spark.catalog.dropTempView(name)


@CASES
def test_on_spark(spark, views, statement, expected):
    import spectre.spark

    found = spectre.spark.sql(spark, statement, params={"least": 1})
    assert list(map(tuple, found.collect())) == expected


def test_a_parameter_stays_text():
    text = "x'); DROP TABLE prices; --"
    found = spectre.sql(f"SELECT :text AS said FROM prices {RISES}", TABLES, params={"text": text})
    assert found["said"].to_pylist() == [text] * 3


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (f"SELECT * FROM price {RISES}", "no table 'price'.*Did you mean prices"),
        (f"SELECT upp FROM prices {RISES}", "upp"),
        (f"SELECT * FROM prices {EACH.format('q > 1')}", "line 1, column 92: .*'q'"),
        (f"SELECT * FROM prices {RISES}; SELECT 1", "one statement"),
        ("DROP TABLE prices", "is a query"),
        (f"SELECT * FROM prices {EACH.format('p > (SELECT p FROM prices)')}", "row"),
        (f"SELECT * FROM prices {EACH.format('p > (SELECT A.p FROM firms)')}", "match"),
    ],
)
def test_mistakes(statement, cause):
    with pytest.raises(spectre.SpectreError, match=cause):
        spectre.sql(statement, TABLES)
