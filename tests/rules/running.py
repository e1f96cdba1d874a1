"""The ways to run a rule set on a table."""

import spectre
from spectre.engine.tuning import tuned
from tests.generators.runs import ACCELERATORS
from tests.reference.comparison import ERROR
from tests.speculation.support import random_schedule

# With these shares, no rule or every rule that can runs on its own rows.
ALL_ROWS, OWN_ROWS = -1, 9


def compiled(rule_set):
    return spectre.compile_rules(rule_set.rules, params=rule_set.params, shared=rule_set.shared)


def ways(seed):
    """A strategy, the workers and a tuning. The plainest comes first."""
    workers, schedule = random_schedule(seed, simulated=seed % 2 == 0)
    shares = [ALL_ROWS, OWN_ROWS, 0.3]
    return [
        ("sequential", 1, {"sparse_share": ALL_ROWS, **dict.fromkeys(ACCELERATORS, False)}),
        ("sequential", 1, {"sparse_share": OWN_ROWS}),
        ("auto", 2, {"sparse_share": 0.3}),
        ("speculative", workers, {"sparse_share": shares[seed // 2 % 3], **schedule}),
    ]


def rows_by_rule(rules, case, way):
    """Or `ERROR`, which ends a batch run as a whole."""
    strategy, workers, tuning = way
    try:
        with tuned(**tuning):
            found = rules.run(case.table, strategy=strategy, workers=workers, as_of=case.as_of)
    except spectre.DataError:
        return ERROR
    return {name: table.to_pylist() for name, table in found.items()}
