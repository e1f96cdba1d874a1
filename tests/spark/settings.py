from contextlib import contextmanager


@contextmanager
def settings(spark, **values):
    """Of the shared session, for a while. `session_timeZone` is spark.sql.session.timeZone."""
    names = {f"spark.sql.{name.replace('_', '.')}": value for name, value in values.items()}
    before = {name: spark.conf.get(name) for name in names}
    try:
        for name, value in names.items():
            spark.conf.set(name, value)
        yield
    finally:
        for name, value in before.items():
            spark.conf.set(name, value)
