import random

import spectre
from spectre.engine.tuning import Simulation, tuned
from spectre.synthetic import LEADERS
from tests.conftest import ROOT


def shipped(name, **params):
    if "q" in params:
        params["leaders"] = LEADERS
    return spectre.compile((ROOT / "queries" / f"{name}.sql").read_text(), params=params)


def random_schedule(seed, *, simulated=True):
    """A number of workers, and the tuning."""
    rng = random.Random(seed)
    model = rng.choice(
        [{}, {}, {"contrary_model": True}, {"fixed_probability": rng.choice([0, 0.5, 1])}]
    )
    simulation = Simulation(
        seed=rng.getrandbits(32),
        jitter=rng.choice([0, 0.9]),
        stall_chance=rng.choice([0, 0.02, 0.3]),
        late_update_chance=rng.choice([0, 0.2, 0.9]),
        wake_cost=rng.choice([0, 1e-7, 1e-5]),
        step_cost=rng.choice([1e-8, 1e-6]),
    )
    return rng.choice([2, 3, 4, 8, 16, 32] if simulated else [2, 3, 8]), {
        **model,
        "oversubscribe": True,
        "simulation": simulation if simulated else None,
        "windows_per_version": rng.choice([0, 1, 1, 1, 2, 7]),
        "rows_per_slice": rng.choice([0, 1, 2, 5, 40]),
        "row_cost": rng.choice([0, 1e-6]) if simulated else 0,
        "most_versions": rng.choice([0, 0, 2, 9]),
        "most_buffered_bytes": rng.choice([1 << 26, 1 << 26, 500]),
    }


def outcome(query, table, strategy, workers=1, as_of=None, **tuning):
    """The rows as text, so that NaN equals NaN, or the error."""
    try:
        with tuned(**tuning):
            matches = query.run(table, strategy=strategy, workers=workers, as_of=as_of)
    except spectre.DataError as error:
        return f"error: {error}"
    return repr(matches.to_pydict())
