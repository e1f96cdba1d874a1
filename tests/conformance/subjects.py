"""What can be compared with Trino: each takes a case, and gives its rows or `ERROR`."""


def _engine(case):
    # Imported late, so that the reference can be checked without a build of the engine.
    from tests.generators.runs import Run

    return Run().result(case)


SUBJECTS = {"engine": _engine, "reference": lambda case: case.expected(steps=1_000_000)}
