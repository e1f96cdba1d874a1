import pytest

from spectre import synthetic


@pytest.fixture(scope="session")
def quotes():
    """Synthetic."""
    return synthetic.nyse(120_000, dictionary=True).read_all()
