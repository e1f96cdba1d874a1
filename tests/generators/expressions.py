"""Random conditions and measures: navigation, aggregates, and evaluations that can fail."""

from functools import partial

from tests.generators.scalars import columns_of, fill, scalar
from tests.generators.tables import KINDS

# These fail on few rows, so that an error hangs on whether the rules reach just those.
_FAILS_ON_A_ROW = [
    "100 / (id - {row}) <> 7",
    "100 % (id - {row}) <> 7",
    "(v = 0 OR 10 / (id - {row}) < 99)",
    "CASE WHEN id <> {row} THEN v ELSE v + 9223372036854775800 + 8 END >= 0",
]
_FAILS_ON_A_MATCH = ["100 / (id - FIRST(id) - {gap}) <> 7", "100 / (SUM(v) - {gap} - 9) <> 7"]
_PROTECTED = ["(v <> 0 AND 20 / v > 2)", "(v = 0 OR 20 / v > 2)", "COALESCE(id, 1 / (v - 1)) >= 0"]
_PROTECTED += ["CASE WHEN v = 3 THEN TRUE ELSE 9 % (v - 3) < 2 END", "x / (v - 2) < 1"]


class Expressions:
    """`variables` are the names that bind rows, and `subsets` the names of their unions."""

    def __init__(self, rng, variables, subsets, *, distinct, match_number_in_define):
        self.rng = rng
        self.variables = variables
        self.names = [*variables, *variables, *subsets, None, None]
        self.distinct = distinct
        self.match_number_in_define = match_number_in_define

    def condition(self, variable, sees, more_kinds):
        """`sees` is "row", "neighbours" (PREV and NEXT too) or "match"."""
        rng = self.rng
        own = columns_of(rng, rng.pick(variable, None))
        kinds = {KINDS[ord(variable) % 4], *rng.sample(KINDS, more_kinds)}
        kind_test = self._kind_test(rng.pick("", f"{variable}."), sorted(kinds))
        is_arbitrary = rng.maybe(0.5)
        if sees == "row" or rng.maybe(0.35):
            if rng.maybe(0.65):
                return kind_test
            simple = ["v {compare} {digit}", "x {compare} {quarter}", rng.choice(_PROTECTED), "ok"]
            test = fill(rng, "{bool}" if is_arbitrary else rng.choice(simple), 2, own)
        elif sees == "neighbours":
            test = self._relation(own, partial(self._neighbour, variable))
        elif is_arbitrary:
            test = self._relation(own, partial(self._of_match, in_define=True))
        else:
            test = self._usual_look_back(variable)
        # An arbitrary test often holds nowhere, and would leave the query without matches.
        connective = " OR " if rng.maybe(0.6 if is_arbitrary else 0.1) else " AND "
        if connective == " AND " and more_kinds and rng.maybe(0.35):
            return test
        return connective.join(rng.sample([kind_test, test], 2))

    def match_condition(self):
        """For HAVING."""
        of_match = partial(self._of_match, in_define=False)
        return self._relation(of_match, of_match)

    def row_condition(self, *, previous):
        """For WHEN and UNTIL: it holds on few rows."""
        tests = ["kind = 'd'", "kind = 'c' AND ok", "v = {digit}", "id % 23 = {digit}", "v > 7"]
        if previous:
            tests += ["v < PREV(v) - 4", "kind = 'a' AND PREV(kind, 2) = 'b'"]
        return fill(self.rng, self.rng.choice(tests), 0, None)

    def failing(self, condition, rows, *, sees_match):
        template = self.rng.choice(_FAILS_ON_A_ROW + _FAILS_ON_A_MATCH * 2 * sees_match)
        test = template.format(row=self.rng.randint(0, rows), gap=self.rng.randint(3, 30))
        shape = self.rng.pick("({0}) AND {1}", "({0}) AND {1}", "{1} AND ({0})", "({0}) OR NOT {1}")
        return shape.format(condition, test)

    def measure(self):
        rng = self.rng
        leaf = partial(self._of_match, in_define=False)
        shape = rng.weighted({"leaf": 10, "scalar": 5, "list": 1.5, "spread": 0.7, "inexact": 0.7})
        kind = rng.weighted({"int": 6, "float": 2, "text": 3, "bool": 1, "time": 1})
        if shape == "list":
            argument = self._argument(rng.pick("int", "text", "float"), rng.choice(self.names))
            return f"{self._semantics()}ARRAY_AGG({argument})"
        if shape == "spread":
            argument = self._argument(rng.pick("int", "float"), rng.choice(self.names))
            return f"{self._semantics()}STDDEV({argument})"
        if shape == "inexact":
            template = rng.pick("{float} / {int}", "SQRT({float})", "POWER({float}, 2)")
            return fill(rng, template, 0, leaf)
        return scalar(rng, kind, 0 if shape == "leaf" else rng.pick(1, 1, 2), leaf)

    def _kind_test(self, prefix, kinds):
        if len(kinds) == 1:
            return f"{prefix}kind = {self.rng.constant(kinds[0])}"
        others = [kind for kind in KINDS if kind not in kinds]
        if others and self.rng.maybe(0.2):
            return f"{prefix}kind NOT IN {self.rng.constant(others)}"
        return f"{prefix}kind IN {self.rng.constant(kinds)}"

    def _relation(self, own, other):
        rng = self.rng
        if rng.maybe(0.2):
            return scalar(rng, "bool", 2, lambda kind: rng.pick(own, other)(kind))
        kind = rng.weighted({"int": 6, "float": 2, "text": 1})
        test = fill(rng, f"{own(kind)} {{compare}} {{{kind}}}", 0, other)
        return f"COALESCE({test}, TRUE)" if rng.maybe(0.65) else test

    def _usual_look_back(self, variable):
        rng = self.rng
        name, first = rng.choice(self.variables), self.variables[0]
        common = [
            f"v {{compare}} {first}.v" if variable != first else "v >= FIRST(v)",
            f"COALESCE(v {{compare}} LAST({variable}.v, 1), TRUE)",
            f"ABS(x - FIRST({first}.x)) < 1",
            f"x * 2 {{compare}} {first}.x + {first}.v / 4",
            "t - FIRST(t) < {interval}",
            "SUM(v) < {digit} * 6",
            f"COUNT({name}.*) <= {{digit}}",
            "v >= AVG(v)",
            "COALESCE(STDDEV(v), 0) < 2.34567",
            f"LAST(CLASSIFIER(), 1) IS DISTINCT FROM '{name}'",
        ]
        if self.distinct:
            common += ["COUNT(DISTINCT v) = COUNT(v)", "COUNT(DISTINCT kind) < 3"]
        if self.match_number_in_define:
            common += ["MATCH_NUMBER() % 3 <> v % 3"]
        return fill(rng, rng.choice(common), 0, None)

    def _neighbour(self, variable, kind):
        operand = columns_of(self.rng, self.rng.pick(variable, None))
        return self._physical(scalar(self.rng, kind, self.rng.pick(0, 0, 0, 1), operand))

    def _physical(self, operand):
        distance = self.rng.pick("", "", "", "", ", 0", ", 1", ", 2", ", 3", ", 65")
        return f"{self.rng.pick('PREV', 'PREV', 'NEXT')}({operand}{distance})"

    def _of_match(self, kind, *, in_define):
        rng = self.rng
        name = rng.choice(self.names)
        semantics = rng.pick("", "", "", "RUNNING ") if in_define else self._semantics()
        shape = rng.weighted({"column": 3, "logical": 5, "physical": 1, "nested": 1, "total": 5})
        if shape == "column":
            return self._argument(kind, name, depth=0)
        if shape == "total":
            return semantics + self._aggregate(kind, name)
        operand = self._argument(kind, name)
        if shape == "physical":
            return self._physical(operand)
        offset = rng.pick("", "", "", ", 0", ", 1", ", 1", ", 2", ", 5")
        logical = f"{semantics}{rng.pick('FIRST', 'LAST')}({operand}{offset})"
        return self._physical(logical) if shape == "nested" else logical

    def _aggregate(self, kind, name):
        rng = self.rng
        functions = {"int": ["SUM", "SUM", "COUNT", "COUNT", "ROWS"], "float": ["SUM", "AVG"] * 2}
        function = rng.pick("MIN", "MAX", rng.pick("MIN_BY", "MAX_BY"), *functions.get(kind, []))
        if function == "ROWS":
            return f"COUNT({name}.*)" if name else "COUNT(*)"
        if function.endswith("_BY"):
            key = self._argument(rng.pick("int", "int", "text"), name, depth=0)
            return f"{function}({self._argument(kind, name)}, {key})"
        if function in ("COUNT", "AVG"):
            kind = rng.pick("int", "float" if function == "AVG" else "text")
        distinct = "DISTINCT " if self.distinct and rng.maybe(0.2) else ""
        return f"{function}({distinct}{self._argument(kind, name)})"

    def _argument(self, kind, name, depth=None):
        """Everything in one navigation or aggregate belongs to one variable."""
        columns = columns_of(self.rng, name)

        def leaf(kind):
            classifier = kind == "text" and self.rng.maybe(0.35)
            return f"CLASSIFIER({name or ''})" if classifier else columns(kind)

        return scalar(self.rng, kind, self.rng.pick(0, 0, 0, 1) if depth is None else depth, leaf)

    def _semantics(self):
        return self.rng.pick("", "", "RUNNING ", "FINAL ")
