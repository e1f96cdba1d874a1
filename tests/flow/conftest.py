import pytest

_SETTINGS = [
    "spark.sql.shuffle.partitions",
    "spark.sql.session.timeZone",
    "spark.sql.adaptive.enabled",
    "spark.sql.exchange.reuse",
    "spark.sql.streaming.stateStore.providerClass",
]


@pytest.fixture
def session(spark):
    """The shared session, with one shuffle partition. Its settings are restored."""
    usual = {name: spark.conf.get(name, None) for name in _SETTINGS}
    spark.conf.set("spark.sql.shuffle.partitions", "1")
    spark.conf.set("spark.sql.adaptive.enabled", "false")  # It would merge small partitions.
    yield spark
    for name, value in usual.items():
        spark.conf.unset(name) if value is None else spark.conf.set(name, value)
