"""The rule index: it changes no result, and a rule pays only for the rows that it can use."""

import math
import random
from decimal import Decimal

import pyarrow as pa
import pytest

import spectre
from spectre.engine.tuning import tuned
from tests.generators.cases import seeds
from tests.rules.running import ALL_ROWS, OWN_ROWS

WORDS = ["", "a", "ab", "aba", "bab", "abab", "b_a", "é", "x" * 40, "x" * 39 + "ab"]
VALUES = {
    "i": (pa.int64(), [-(2**63), -1, 0, 1, 2, 3, 7, 2**63 - 1]),
    "n": (pa.int16(), range(12)),
    "f": (pa.float64(), [-math.inf, -1.5, -0.0, 0.0, 1.0, 2.5, math.inf, math.nan]),
    "d": (pa.decimal128(30, 2), [*map(Decimal, ["-1", "0", "2.5", "1e20", f"{10**20}.01"])]),
    "s": (pa.string(), WORDS),
    "c": (pa.dictionary(pa.int8(), pa.string()), WORDS),
    "b": (pa.bool_(), [True, False]),
}
LITERALS = {
    "i": ["-9223372036854775808", "0", "1", "2", "3", "9223372036854775807"],
    "n": [*map(str, range(12))],
    "f": ["-1.5", "0", "-0e0", "1", "2.5"],
    "d": ["0", "2.5", f"{10**20}", f"{10**20}.01"],
    **dict.fromkeys("sc", tuple(f"'{word}'" for word in WORDS)),
}


def random_events(rng, rows):
    def chunk(size):
        columns = {
            name: pa.array(rng.choices([*values, None], k=size), type)
            for name, (type, values) in VALUES.items()
        }
        return pa.table({"k": rng.choices("uvw", k=size), **columns})

    events = pa.concat_tables([chunk(rows // 3), chunk(rows - rows // 3)])
    return events.append_column("t", pa.array(rng.sample(range(rows), rows)))


def random_test(rng, depth=2):
    if depth and rng.random() < 0.5:
        terms = [random_test(rng, depth - 1) for _ in range(rng.randint(2, 3))]
        return "(" + rng.choice([" AND ", " AND ", " OR "]).join(terms) + ")"
    column = rng.choice([*LITERALS, "s", "n"])
    one, other = rng.choices(LITERALS[column], k=2)
    listed = ", ".join(rng.choices(LITERALS[column], k=rng.randint(1, 12)))
    forms = [f"{column} = {one}", f"{column} IN ({listed})", f"NOT {column} IN ({listed})", "b"]
    if column in "sc":
        part, more = one[1:-1], other[1:-1]
        likes = [f"%{part}%", f"{part}%", f"%{part}", f"{part}%{more}", f"_{part}%"]
        forms += [f"{column} LIKE '{pattern}'" for pattern in likes]
    else:
        forms += [f"{column} {operator} {one}" for operator in ("<", "<=", ">", ">=", "<>")]
        forms.append(f"{column} BETWEEN {one} AND {other}")
    rare = ["(n <> 11 OR 1 / i < 2)", "n > PREV(n)", "n * 2 + 1 > A.n", "lower(s) = 'a'"]
    return rng.choice(rare if rng.random() < 0.06 else forms)


def outcome(run, *arguments, **options):
    try:
        return run(*arguments, **options)
    except spectre.DataError as error:
        return error.row


@pytest.mark.parametrize("seed", seeds(20))
def test_each_rule_gives_what_it_gives_alone(seed):
    rng = random.Random(seed)
    events, tests = random_events(rng, 150), [random_test(rng) for _ in range(14)]
    queries = {
        f"r{number}": spectre.compile(
            f"{rng.choice(['', 'PARTITION BY k'])} ORDER BY t MEASURES A.t AS a, B.t AS z, "
            "MAX(c) AS m, SUM(d) AS total, B.b OR A.b AS either PATTERN (A B?) "
            f"DEFINE A AS {rng.choice(tests)}, B AS {rng.choice(tests)} "
            f"{rng.choice(['CONTIGUOUS', *['SKIP TILL NEXT MATCH'] * 4])} WITHIN 20 FROM A"
        )
        for number in range(12)
    }
    alone = {name: outcome(query.run, events) for name, query in queries.items()}
    sound = {name: table for name, table in alone.items() if isinstance(table, pa.Table)}
    rules = spectre.compile_rules({name: queries[name] for name in sound})
    for share in (ALL_ROWS, 0.3, OWN_ROWS):
        with tuned(sparse_share=share):
            for name, table in rules.run(events).items():
                assert table.equals(alone[name]), (share, queries[name])
            for name in alone.keys() - sound:
                failing = spectre.compile_rules({name: queries[name]})
                assert outcome(failing.run, events) == alone[name], (share, queries[name])


def numbered(rows):
    numbers = range(rows)
    columns = {"t": numbers, "k": [n % 7 for n in numbers], "v": [n % 100 for n in numbers]}
    return pa.table(
        {**columns, "f": map(float, columns["v"]), "s": [f"<{v}>" for v in columns["v"]]}
    )


@pytest.mark.parametrize(
    ("test", "share"),
    [
        ("s = '<3>'", 1),
        ("s IN ('<3>', '<4>', '<5>') AND v > 3", 2),
        ("v IN (1, 50) OR v = 99", 3),
        ("v > 0 AND s LIKE '%<42%'", 1),
        ("f BETWEEN 9.5 AND 11", 2),
        ("(s = '<1>' AND v > 0) OR (s = '<2>' AND v > 5)", 1),
        ("s <> '<3>'", 100),
    ],
)
def test_a_rule_runs_on_the_rows_that_it_can_use(test, share):
    rule = f"PARTITION BY k ORDER BY t PATTERN (A{{2}}) DEFINE A AS {test} WITHIN 900 FROM A"
    rules = spectre.compile_rules({"r": rule})
    found, stats = rules.profile(numbered(10_000))
    assert stats["r"].events == share * 100
    assert stats["r"].matches == len(found["r"]) > 0
    assert ("r: runs on all rows" in rules.explain(numbered(1))) == (share == 100)


@pytest.mark.parametrize(("first", "calls"), [("s = '<3>'", 10), ("v < 50", 500)])
def test_a_condition_that_rules_have_in_common_is_computed_once(first, calls):
    seen = []

    def noted(t) -> bool:
        seen.append(t)
        return True

    source = {
        f"r{n}": f"ORDER BY t PATTERN (A B) DEFINE B AS s = '<{n}>', A AS {first} AND noted(t) "
        f"WITHIN {n} FROM A"
        for n in range(60, 70)
    }
    rules = spectre.compile_rules(source, functions={"noted": noted})
    assert len(rules.run(numbered(1000), workers=3).matched) == 10
    assert len(seen) == calls


def test_an_error_names_its_rule_and_its_row():
    rule = "ORDER BY t MEASURES A.t AS t PATTERN (A) DEFINE A AS {} WITHIN 5 FROM A"
    rules = spectre.compile_rules(
        {"a": rule.format("v = 3"), "b": rule.format("v = 8 AND 1 / k > 0")}
    )
    with pytest.raises(spectre.DataError, match=r"row 309: .*\(in rule 'b'\)"):
        rules.run(numbered(1000))
    unusable = pa.table({"t": [*range(99), None], "v": [0] * 100, "k": [1] * 100})
    with pytest.raises(spectre.DataError, match=r"row 100.*measured on NULL \(in rule 'a'\)"):
        rules.run(unusable)
