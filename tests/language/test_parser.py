import pickle
from pathlib import Path

import pyarrow as pa
import pytest

from spectre.errors import LimitError, QueryError
from spectre.language import Limits, parse
from spectre.language.parsing import generate
from spectre.language.parsing.automaton import table
from spectre.language.parsing.keywords import WORD_CLASSES
from tests.language.support import condition, plan, refusal

KEYWORDS = {
    *filter(str.isidentifier, table().spellings.values()),
    *(word for words in WORD_CLASSES.values() for word in words),
}


def test_the_table_is_that_of_the_grammar():
    shipped = Path(generate.__file__).with_name("table.json").read_text()
    assert shipped == generate.table_text(), "run make grammar"


@pytest.mark.parametrize("word", sorted(KEYWORDS - {"NOT", "NULL", "TRUE", "FALSE"}))
def test_a_keyword_can_name_a_column_a_variable_and_a_measure(word):
    name = word.lower()
    bound = plan(
        f"PARTITION BY {name} ORDER BY {name} MEASURES SUM({name}) AS s, {name}.{name} AS {word} "
        f"AFTER MATCH SKIP TO {name} PATTERN (X {name}+) "
        f"DEFINE {name} AS {name} > 1 AND 2 < {name} AND {name} IS NOT NULL "
        f"WITHIN 5 UNTIL {name} = 3 LIMIT 1 PER WINDOW CONSUME ({name})",
        pa.schema({name: pa.int64()}),
    )
    assert [variable.name for variable in bound.variables] == ["X", word]
    assert [output.name for output in bound.outputs] == [name, "s", word]
    assert bound.consume == bound.skip.variables == {1}


@pytest.mark.parametrize(
    ("text", "lowered"),
    [
        ("v - 1 - v * 2 > -v", "gt(sub(sub(v, 1), mul(v, 2)), neg(v))"),
        ("NOT v = 1 OR v = 2 AND v = 3", "or(not(eq(v, 1)), and(eq(v, 2), eq(v, 3)))"),
        ("v BETWEEN 1 AND 2 AND v != 5", "and(ge(v, 1), le(v, 2), ne(v, 5))"),
        ("v = 1 IS NULL", "is_null(eq(v, 1))"),
        ("v /* a\n*/ > -- b\n 1_000 // c", "gt(v, 1000)"),
        ("""`symbol` = 'it''s' AND "V" == 1""", """and(eq(symbol, b"it's"), eq(v, 1))"""),
        ("v::double > 1", "gt(to_float(v), 1.0)"),
        ("v > -9223372036854775808", "gt(v, -9223372036854775808)"),
    ],
)
def test_precedence_and_spelling(text, lowered):
    assert condition(text) == lowered


@pytest.mark.parametrize(
    ("quantifier", "expected"),
    [
        ("*", (0, None, True)),
        ("+?", (1, None, False)),
        ("??", (0, 1, False)),
        ("{3}", (3, 3, True)),
        ("{3}?", (3, 3, False)),
        ("{,4}", (0, 4, True)),
        ("{2,}", (2, None, True)),
        ("{,}", (0, None, True)),
        ("{ :n , 100000 }?", (7, 100000, False)),
    ],
)
def test_quantifiers(quantifier, expected):
    pattern = parse(f"PATTERN (A{quantifier})", {"n": 7}).pattern
    assert (pattern.minimum, pattern.maximum, pattern.greedy) == expected


def test_every_element_of_a_pattern():
    query = parse('PATTERN (^ a {- "b" -} PERMUTE(A, () | C) (SET(D, E F) A)$)')
    assert query.variables == ("A", "b", "C", "D", "E", "F")
    ops = [child.op for child in query.pattern.children]
    assert ops == ["start", "variable", "exclude", "permute", "set", "variable", "end"]
    assert query.pattern.children[4].variables == (3, 4, 5)


def test_flinks_place_for_within():
    flink = plan("ORDER BY ts MEASURES 1 x PATTERN (A) WITHIN INTERVAL '1' HOUR DEFINE A AS v > 1")
    assert (flink.window.measure, flink.window.size) == ("distance", 3600)


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("►", "empty"),
        ("PATTERN (A►", "expected a pattern"),
        ("PATTERN (A ►|| B)", "A | B"),
        ("PATTERN (A | ►)", "empty branch"),
        ("PATTERN (A+►*)", "(A+)*"),
        ("PATTERN (A) DEFINE A ►v > 1", "expected AS"),
        ("PATTERN (A) DEFINE A AS v > ►WITHIN 5 EVENTS", "expected an expression"),
        ("PATTERN (A) DEFINE A AS symbol = ►'x", "no closing"),
        ("PATTERN (A) DEFINE A AS v > 1 ►B AS v < 1", "comma may be missing"),
        ("MEASURES FINAL A►.v AS x PATTERN (A)", "FINAL goes before"),
        ("PATTERN (A{-►1})", "negative"),
        ("PATTERN (A) ►/* open", "no closing"),
        ("PATTERN (A) DEFINE A AS v > 1 ►&& v < 3", "write AND"),
        ("PATTERN (A) ►DEFIN A AS v > 1", "Did you mean DEFINE?"),
        ("ONE ROW PER ►MACH PATTERN (A)", "Did you mean MATCH?"),
        ("MEASURES ►A.v PATTERN (A)", "needs a name"),
        ("MEASURES SUM(v) OVER ►(ORDER BY ts) AS x PATTERN (A)", "without OVER"),
        ("►DEFINE A AS v > 1", "no PATTERN"),
        ("PATTERN (A) ►ORDER BY ts", "ORDER BY must come before PATTERN"),
        ("PATTERN (A) ►PATTERN (B)", "only one PATTERN"),
        ("PATTERN (A) WITHIN ►-5 EVENTS", "negative"),
        ("PATTERN (A) ►LIMIT 1 PER WINDOW", "follows WITHIN"),
        ("SELECT * FROM t MATCH_RECOGNIZE (PATTERN (A)) m ►GROUP BY v", "spectre.spark.sql"),
        ("SELECT * FROM (SELECT 1►) MATCH_RECOGNIZE (PATTERN (A))", "whole statements"),
        (f"PATTERN (A) DEFINE A AS v > ►{'9' * 39}", "38 digits"),
        ("PATTERN (A) DEFINE A AS symbol = '►\ud800'", "Unicode"),
    ],
)
def test_syntax_errors(marked, words):
    assert words in refusal(marked)


def test_an_error_shows_its_line_and_a_caret():
    with pytest.raises(QueryError) as caught:
        plan("MEASURES 1 AS x\nPATTERN (A)\nDEFINE A AS clse > 1")
    message, line, caret = str(caught.value).splitlines()
    assert message.startswith("line 3, column 13: there is no column 'clse'; the columns are ts, ")
    assert message.endswith("Did you mean close?")
    assert line[caret.index("^") :] == "clse > 1"


def test_long_chains_are_not_deep():
    members = [f"X{i}" for i in range(1000)]
    definitions = ", ".join(f"{member} AS symbol = '{member}'" for member in members)
    ors = " OR ".join(f"v = {i}" for i in range(5000))
    text = f"MEASURES 1 x PATTERN (A SET({' '.join(members)})) DEFINE A AS {ors}, {definitions}"
    bound = plan(pickle.loads(pickle.dumps(parse(text))).text)
    assert len(bound.variables) == 1001
    assert len(bound.variables[0].condition.args) == 5000


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("PATTERN (A)" + " " * 1_000_000, "query_length"),
        ("PATTERN (A{10000001})", "quantifier"),
        ("PATTERN " + "(" * 5000 + "A" + ")" * 5000, "nesting"),
        ("PATTERN (" + "{-" * 5000 + "A" + "-}" * 5000 + ")", "nesting"),
        ("PATTERN (A) DEFINE A AS " + "NOT " * 5000 + "b", "nesting"),
        ("PATTERN (A) DEFINE A AS a" + ".b" * 5000, "nesting"),
        ("PATTERN (A) DEFINE A AS a" + "::int" * 5000, "nesting"),
    ],
    ids=lambda value: value[:30],
)
def test_limits(text, limit):
    with pytest.raises(LimitError) as caught:
        parse(text)
    assert caught.value.limit == limit


def test_the_deepest_query_binds_and_a_raised_limit_still_ends_cleanly():
    assert condition("ABS(" * 98 + "v" + ")" * 98 + " > 1").count("abs") == 98
    with pytest.raises(LimitError):
        parse("PATTERN (A) DEFINE A AS " + "NOT " * 5000 + "b", None, Limits(nesting=10_000))


def test_a_checked_query_pickles_with_its_parameters():
    text = 'SELECT * FROM db."My Table" t MATCH_RECOGNIZE (PATTERN (A{:n}) DEFINE B AS v IN :l);'
    query = pickle.loads(pickle.dumps(parse(text, {"n": 4, "l": {1}, "unused": lambda: 0})))
    assert (query.text, query.table, query.parameters) == (text, "db.My Table", {"n", "l"})
    assert (query.pattern.minimum, query.unused_variables) == (4, ("B",))
