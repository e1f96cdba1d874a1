import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from spectre.errors import DataError
from spectre.synthetic import LEADERS, nyse, rand

each_generator = pytest.mark.parametrize("generate", [nyse, rand])


@pytest.fixture(scope="module")
def market():
    return nyse(2_000_000).read_all().to_pandas()


@each_generator
def test_rows_depend_on_the_seed_alone(generate):
    table = generate(200_000, 7).read_all()
    assert table.num_rows == 200_000
    assert table == generate(200_000, 7, batch_size=999).read_all()
    assert table == generate(200_000, 7, batch_size=10**6).read_all()
    assert table.slice(0, 70_001) == generate(70_001, 7).read_all()
    assert table != generate(200_000, 8).read_all()


@each_generator
def test_batches_share_one_dictionary(generate):
    encoded = generate(5_000, dictionary=True, batch_size=2_000).read_all()["symbol"]
    assert [len(chunk) for chunk in encoded.chunks] == [2_000, 2_000, 1_000]
    assert len({chunk.dictionary.buffers()[2].address for chunk in encoded.chunks}) == 1
    assert encoded.cast(pa.string()) == generate(5_000).read_all()["symbol"]


@each_generator
def test_quotes_are_sorted_labelled_and_in_cents(generate):
    table = generate(200_000).read_all()
    assert table.column_names == ["ts", "symbol", "open", "close", "volume"]
    assert table == table.sort_by([("ts", "ascending"), ("symbol", "ascending")])
    assert b"Synthetic" in table.schema.metadata[b"spectre.synthetic"]
    assert all(round(price, 2) == price > 0 for price in pc.unique(table["close"]).to_pylist())


@each_generator
def test_sizes_at_the_edge(generate):
    assert generate(0).read_all().num_rows == 0
    with pytest.raises(DataError, match="0 or more"):
        generate(10, -1)


def test_market_trades_in_trading_minutes():
    times = nyse(5_000_000, dictionary=True).read_all()["ts"].unique().to_pylist()
    assert len({time.date() for time in times}) > 5
    assert all(time.weekday() < 5 and time.second == 0 for time in times)
    assert min(time.time() for time in times).isoformat() == "09:30:00"
    assert max(time.time() for time in times).isoformat() == "15:59:00"


def test_activity_is_uneven_and_led_by_the_leaders(market):
    quotes = market.symbol.value_counts()
    assert len(quotes) == 3_000
    assert set(LEADERS) <= set(quotes.index[:100])
    assert quotes.max() > 5 * quotes.min()


def test_prices_spread_and_move_together(market):
    assert (market.close < 12).mean() > 0.05
    assert (market.close > 300).mean() > 0.02
    assert 0.03 < (market.close == market.open).mean() < 0.25
    # Independent symbols would give a deviation near 0.01.
    assert (market.close > market.open).groupby(market.ts).mean().std() > 0.1


@pytest.mark.parametrize(
    ("q", "least", "most"),
    [(40, 0.99, 1.0), (280, 0.4, 0.6), (1_100, 0.1, 0.16), (2_560, 0.03, 0.1)],
)
def test_completion_of_q1_falls_as_q_grows(market, q, least, most):
    rises = (market.close > market.open).to_numpy()
    leads = market.symbol.isin(LEADERS).to_numpy()
    followers = np.flatnonzero(rises & ~leads)
    windows = np.flatnonzero(rises & leads)
    completed = first_unconsumed = 0
    for start in windows:
        end = max(first_unconsumed, followers.searchsorted(start)) + q
        if end <= len(followers) and followers[end - 1] < start + 8_000:
            completed += 1
            first_unconsumed = end
    assert least <= completed / len(windows) <= most


def test_rand_is_uniform_with_a_walk_for_each_symbol():
    quotes = rand(300_000).read_all().to_pandas()
    counts = quotes.symbol.value_counts()
    assert sorted(counts.index) == [f"S{number:03}" for number in range(300)]
    assert 850 < counts.min() < counts.max() < 1_150
    assert quotes.ts.is_monotonic_increasing and quotes.ts.is_unique
    previous_close = quotes.groupby("symbol").close.shift().dropna()
    assert previous_close.equals(quotes.open[previous_close.index])
