"""Random valid queries on the columns of `tables`."""

from tests.generators.alert_clauses import with_alerts
from tests.generators.expressions import Expressions
from tests.generators.patterns import Patterns
from tests.generators.windows import random_within


class RandomQuery:
    """Its `sql`, and what it is like. The options are those of `random_case`, and these:

    keys     the PARTITION BY and the ORDER BY to take, as two lists; the latter begins with a clock
    shared   fit for a share group
    alerts   a `Chance` of their own for the clauses of `with_alerts`
    """

    def __init__(
        self,
        rng,
        rows,
        *,
        standard,
        windowed,
        consuming,
        partitioned,
        tie_free,
        failing,
        clocked,
        keys=None,
        shared=False,
        alerts=None,
    ):
        self.rng = rng
        self.rows = rows
        self.standard = standard
        self.windowed = windowed
        self.consuming = consuming
        self.shared = shared
        self.form = rng.pick("row", "variable", "every", "when") if windowed else "row"
        self.selective = not standard and rng.maybe(0.35 if self.form == "row" else 0.75)
        if self.selective and not windowed:
            # Without a window, one failing search after another reads the whole partition.
            self.selective = rng.maybe(0.6)
        self.must_bind = self.form != "row" or consuming or self.selective or shared
        self.fails_in = rng.pick("define", "define", "measures", "window") if failing else None
        self.sees = rng.weighted({"row": 4 if standard else 8, "neighbours": 2, "match": 6})
        self.partition_by = rng.pick(["k"], ["k"], ["k"], ["k", "ok"]) if partitioned else []
        self.clock = rng.weighted(
            {"t": 10, "pos": 2, "tick": 2, "day": 1, None: 0 if clocked else 2}
        )
        if keys:
            self.partition_by, self.clock = keys[0], keys[1][0]

        rows_per_match = self._rows_per_match()
        pattern = self._pattern(exclusions="UNMATCHED" not in rows_per_match)
        self.subsets = {name: rng.some(self.variables, 3) for name in "UW"[: rng.pick(0, 0, 1, 2)]}
        self.expressions = Expressions(
            rng,
            self.variables,
            list(self.subsets),
            distinct=not standard,
            match_number_in_define=not self.must_bind,
        )
        subsets = [f"{name} = ({', '.join(members)})" for name, members in self.subsets.items()]
        defines = self._defines()
        clauses = {
            "partition": _clause("PARTITION BY", self.partition_by),
            "order": _clause("ORDER BY", keys[1] if keys else self._order(tie_free)),
            "measures": _clause("MEASURES", self._measures(all_rows="ALL" in rows_per_match)),
            "rows": rows_per_match,
            "skip": self._skip(failing),
            "pattern": f"PATTERN ({pattern})",
            "subsets": _clause("SUBSET", subsets),
            "defines": _clause("DEFINE", defines),
            "having": "",
        }
        if not standard:
            within = self._within()
            moves = any(word in text for word in ("PREV", "NEXT") for text in [*defines, within])
            clauses["contiguity"] = self._contiguity(explicit=moves)
            clauses |= {"within": within, "consume": self._consume()}
        if alerts:
            clauses = with_alerts(alerts, self, clauses)
        if clauses["having"]:
            self.sees = "match"
        self.sql = "\n".join(filter(None, clauses.values()))
        if standard or rng.maybe(0.3):
            self.sql = f"SELECT * FROM events MATCH_RECOGNIZE (\n{self.sql}\n)"

    def _rows_per_match(self):
        endings = ["", "", " SHOW EMPTY MATCHES", " OMIT EMPTY MATCHES", " WITH UNMATCHED ROWS"]
        if self.rng.maybe(0.45):
            return "ALL ROWS PER MATCH" + ("" if self.must_bind else self.rng.choice(endings))
        return self.rng.pick("", "ONE ROW PER MATCH")

    def _pattern(self, exclusions):
        patterns = Patterns(
            self.rng, anchors=not self.must_bind, exclusions=exclusions, sets=not self.standard
        )
        if self.must_bind or self.rng.maybe(0.4):
            text = patterns.binding_pattern(
                begins_with_a=self.form == "variable",
                selective=self.selective,
                windowed=self.windowed,
            )
        else:
            text = patterns.any_pattern()
        self.variables = patterns.variables
        self.is_ambiguous = patterns.is_ambiguous
        self.guards = [name for name in patterns.guards if name not in self.variables]
        self.last_element = text.rpartition(" ")[2] if "|" not in text and " " in text else None
        return text

    def _order(self, tie_free):
        if self.clock is None:
            orders = [["id"], ["id DESC"], ["v DESC", "id"], ["s", "x DESC", "id ASC"]]
            return self.rng.choice(orders if tie_free else [*orders, [], [], ["v"], ["t DESC"]])
        tie_breaks = [["id"], ["id"], ["id DESC"], ["kind", "id"]]
        return [self.clock, *self.rng.choice(tie_breaks if tie_free else [*tie_breaks, [], []])]

    def _measures(self, all_rows):
        rng = self.rng
        measures = ["CLASSIFIER()"] if all_rows else ["ARRAY_AGG(id)", "ARRAY_AGG(CLASSIFIER())"]
        if not all_rows and rng.maybe(0.4):
            # Without lists of its rows, the engine need not keep the whole match.
            measures = ["FIRST(id)", "LAST(id)", "COUNT(*)"]
        if rng.maybe(0.6):
            measures.append("MATCH_NUMBER()")
        measures += [self.expressions.measure() for _ in range(rng.pick(0, 1, 2, 3, 4))]
        if self.fails_in == "measures":
            measures.append(self.expressions.failing("ok", self.rows, sees_match=True))
        return [f"{measure} AS m{number}" for number, measure in enumerate(measures)]

    def _skip(self, failing):
        rng = self.rng
        targets = ["", "", "PAST LAST ROW", "TO NEXT ROW"]
        # A skip fails unless every match binds its variable, and after the first row.
        if self.last_element in self.variables[1:]:
            targets += [f"TO {rng.pick('', 'FIRST ', 'LAST ')}{self.last_element}"] * 3
        if failing or rng.maybe(0.1):
            name = rng.choice([*self.variables[-2:], *self.subsets])
            targets.append(f"TO {rng.pick('', 'FIRST ', 'LAST ')}{name}")
        target = rng.choice(targets)
        return target and f"AFTER MATCH SKIP {target}"

    def _defines(self):
        rng = self.rng
        sees = self.sees
        names = [name for name in self.variables if rng.maybe(0.9)] or self.variables[:1]
        # Adjacent rows match only under generous conditions; guards leave matches only if strict.
        more_kinds = (0, 1, 1, 2, 3) if self.selective else (1, 2, 2, 3, 3)
        conditions = {n: self.expressions.condition(n, sees, rng.choice(more_kinds)) for n in names}
        conditions |= {name: self.expressions.condition(name, sees, 0) for name in self.guards}
        # Trino tests variables on paths that a preferred match makes needless, and raises there.
        if self.fails_in in ("define", "window") and not self.standard:
            name = rng.choice(list(conditions))
            conditions[name] = self.expressions.failing(
                conditions[name], self.rows, sees_match=sees == "match"
            )
        return [f"{name} AS {condition}" for name, condition in conditions.items()]

    def _contiguity(self, explicit):
        if self.selective == (self.form != "row") and not explicit and self.rng.maybe(0.6):
            return ""
        return "SKIP TILL NEXT MATCH" if self.selective else "CONTIGUOUS"

    def _within(self):
        def row_condition():
            condition = self.expressions.row_condition(previous=self.rng.maybe(0.5))
            if self.fails_in == "window":
                return self.expressions.failing(condition, self.rows, sees_match=False)
            return condition

        if not self.windowed:
            return ""
        return random_within(self.rng, self.form, self.clock, row_condition)

    def _consume(self):
        if not self.consuming:
            return "CONSUME NONE" if self.rng.maybe(0.1) else ""
        if self.rng.maybe(0.5):
            return "CONSUME ALL"
        names = self.rng.some([*self.variables, *self.subsets], 3)
        return f"CONSUME ({self.rng.pick(' ', ', ').join(names)})"


def _clause(keyword, items):
    return f"{keyword} " + ",\n  ".join(items) if items else ""
