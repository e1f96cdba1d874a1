import numpy as np
import pytest
from scipy import sparse, stats
from scipy.sparse.linalg import matrix_power

from spectre._core import MarkovModel

NEEDED, WINDOW, ABANDONED = 12, 400, -1
LESSONS_A_REFRESH = 32


def teach(model, chance, refreshes, random, quitting=0.0):
    """Groups that bind each row with this chance."""
    for _ in range(LESSONS_A_REFRESH * refreshes):
        steps, needed = [], NEEDED
        for draw in random.random(WINDOW):
            after = ABANDONED if draw < quitting else needed - int(draw > 1 - chance)
            steps.append((needed, after, 1))
            if (needed := after) <= 0:
                break
        model.learn(steps, WINDOW)


@pytest.mark.parametrize("quitting", [0, 0.004])
def test_probabilities_are_the_powers_of_the_matrix(quitting):
    model = MarkovModel(NEEDED)
    teach(model, 0.05, 3, np.random.default_rng(0), quitting)
    matrix, step = sparse.csr_array(model.transitions()), model.rows_per_power()
    assert matrix.sum(axis=1) == pytest.approx(1)
    for rows in range(2 * step, WINDOW, 3 * step):
        at, beyond = (matrix_power(matrix, n).toarray()[:, 0] for n in (rows, rows + step))
        for needed in range(1, NEEDED + 1):
            state = model.state_of(needed)
            assert model.probability(needed, rows) == pytest.approx(at[state], abs=1e-12)
            between = 0.7 * at[state] + 0.3 * beyond[state]
            assert model.probability(needed, rows + 3 * step // 10) == pytest.approx(
                between, abs=1e-12
            )


def test_it_relearns_after_the_data_shifts():
    model, random = MarkovModel(NEEDED), np.random.default_rng(1)
    for chance in (0.12, 0.04, 0.12):
        teach(model, chance, 5, random)
        truth = stats.binom.sf(NEEDED - 1, 150, chance)
        assert model.probability(NEEDED, 150) == pytest.approx(truth, abs=0.05)


def test_smoothing_blends_observed_states_and_keeps_the_others():
    model = MarkovModel(3)
    for lesson in [[(3, 2, 2), (2, 1, 4)], [(3, 2, 10)]]:
        for _ in range(LESSONS_A_REFRESH):
            model.learn(lesson, 100)
    matrix = model.transitions()
    assert matrix[3][2] == pytest.approx(0.3 / 2 + 0.7 / 10)
    assert matrix[2][1] == pytest.approx(1 / 4)


def test_the_table_of_a_long_pattern_stays_small():
    model = MarkovModel(100_000)
    for _ in range(LESSONS_A_REFRESH):
        model.learn([(100_000, 0, 1_000_000)], 10_000_000)
    assert len(model.transitions()) < 100
    assert model.probability(100_000, 500_000) < 0.01 < 0.99 < model.probability(100_000, 2_000_000)
