import re

import pytest

from examples import demo
from spectre.engine.execution import count_workers

pytestmark = pytest.mark.spark


@pytest.mark.skipif(count_workers(None) < 2, reason="speculation needs two cores")
def test_the_demo_speculates_and_gets_the_sequential_result(spark, capsys):
    assert demo.main(300_000, rounds=1)
    shown = capsys.readouterr().out
    for line in (r"matches +[1-9]", r"versions +[1-9]", r"time .* on [2-4] w", "results +equal"):
        assert re.search(f"^{line}", shown, re.MULTILINE), shown
