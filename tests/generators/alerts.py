"""Rules as analysts write them, whose windows wait side by side, and synthetic events for them."""

import pyarrow as pa

PATTERNS = [
    "A B", "A B", "A B C", "A B C", "A B{2} C", "A B?", "A B+ C", "A B* C", "A B+? C", "A+ B",
    "A B+", "A B{1,3}", "A NOT B", "A NOT C B", "A B NOT C", "A NOT D B C", "A B+ NOT D C",
    "A (B | C) D", "A (B C | D)", "A (B C)+ D", "A SET(B C) D", "A PERMUTE(B, C)", "A EACH B",
    "A B EACH C", "A NOT C EACH B", "A B? C NOT D", "A (NOT D B)+ C", "A B (C | NOT D)",
]  # fmt: skip
TIES = ["id = FIRST(id)"] * 5 + ["name = FIRST(name)", "ref = FIRST(id)", "id = LAST(id, 1)"]
OTHERS = ["v > FIRST(v)", "v <> FIRST(v)", "v < 8", "v * 2 >= FIRST(v)", "COUNT(*) < 6"]
FAILING = ["10 / (v + FIRST(v) - 17) < 99", "10 / (n % 97 - 90) < 99"]


def random_events(rng, rows, *, after=None):
    """With `after`, they go on from that table."""
    first, time = (len(after), after["t"][-1].as_py()) if after else (0, 0)
    ids = [*range(rng.pick(2, 4, 12, 40)), *[None] * rng.pick(0, 0, 1)]
    owners = rng.choices(ids, k=rows)
    weights = rng.pick([1, 1, 1, 1], [6, 2, 2, 1], [30, 1, 1, 1], [3, 6, 1, 0.2])
    columns = {
        "n": range(first, first + rows),
        "t": [time := time + rng.pick(0, 1, 1, 2) for _ in range(rows)],
        "k": rng.choices(range(2), k=rows),
        "id": owners,
        "ref": rng.choices(ids, k=rows),
        "v": rng.choices(range(10), k=rows),
    }
    texts = {
        "kind": rng.choices("abcd", weights, k=rows),
        "name": [None if owner is None else f"owner {owner}" for owner in owners],
    }
    return pa.table(
        {name: pa.array(values, pa.int64()) for name, values in columns.items()}
        | {name: pa.array(values, pa.string()) for name, values in texts.items()}
    )


def random_rule(rng, *, longest=60):
    pattern = rng.choice(PATTERNS)
    names = sorted(set(pattern.replace("EACH", "")) & set("ABCD"))
    tie, is_plain = rng.choice(TIES), rng.maybe(0.3)

    def condition(name):
        terms = [rng.pick(*[f"kind = '{name.lower()}'"] * 4, f"kind IN ('a', '{name.lower()}')")]
        if name == "A" and "A+" not in pattern:
            return terms[0]
        if is_plain:
            return f"{terms[0]} AND {tie}"
        terms += rng.pick([tie], [tie], [tie], [rng.choice(TIES)], [])
        terms += rng.pick([], [rng.choice(OTHERS)])
        if name != "B" and "B" in pattern.replace("NOT B", "") and rng.maybe(0.2):
            terms.append(rng.pick("id = B.id", "v = B.v", "v > SUM(B.v)"))
        return " AND ".join(terms + [rng.choice(FAILING)] * rng.maybe(0.04))

    bound = [name for name in names if f"NOT {name}" not in pattern]
    consumed = rng.pick("NONE", "ALL", "ALL", "ALL", f"({' '.join(rng.some(bound, 2))})")
    size = rng.pick(longest // 8, longest // 2, longest)
    unit, until = rng.pick("", "", "EVENTS"), rng.pick("", "", "", "UNTIL n % 53 = 0")
    having = rng.pick("", "", "", "HAVING SUM(v) > 8", "HAVING SUM(v) % 3 = 0")
    ends = rng.pick(*[until] * 3, f"BEFORE t + v * {size // 6} {until}")
    if not unit and pattern.split()[-2] == "NOT" and rng.maybe(0.3):
        size, ends, consumed = size // 6, "FOR 6 PERIODS", "NONE"
    return f"""{rng.pick("", "", "PARTITION BY k")} ORDER BY t MEASURES ARRAY_AGG(n) AS bound
        PATTERN ({pattern}) DEFINE {", ".join(f"{name} AS {condition(name)}" for name in names)}
        {having} WITHIN {size} {unit} FROM A {ends} CONSUME {consumed}"""
