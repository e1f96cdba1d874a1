"""Metrics, health, readiness and the log."""

import json
import logging
import re
import shutil
import sys
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

import spectre
from tests.conftest import ROOT
from tests.service.running import append, serving, stream

PAIR = """PARTITION BY who ORDER BY t MEASURES B.t AS t PATTERN (A B)
DEFINE A AS v = 0, B AS v = {} WITHIN 1 HOUR FROM A"""
pytestmark = pytest.mark.usefixtures("workplace")


def get(address, path):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address + path) as x:
            return x.status, x.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def scrape(address):
    families = text_string_to_metric_families(get(address, "/metrics")[1])
    return {(x.name, *x.labels.values()): x.value for family in families for x in family.samples}


def add(*events):
    lines = (
        json.dumps({"t": f"2025-01-01 10:00:{t:02}", "who": who, "v": v}) for t, who, v in events
    )
    append("in/log", "\n".join([*lines, ""]))


def test_what_an_operator_sees(caplog):
    caplog.set_level(logging.INFO)
    rules = spectre.compile_rules({"one": PAIR.format(1), "two": PAIR.format(2)})
    add((1, "x", 0), (2, "x", 1), (3, "y", 0))
    with serving(rules, "in", "out.jsonl", checkpoint="ck", metrics=0) as service:
        service.until(lambda: "serving metrics on http://127.0.0.1:" in caplog.text)
        address = re.search(r"(http://\S+)/metrics", caplog.text)[1]
        service.until(lambda: scrape(address)["spectre_match_latency_seconds_count",] == 1)
        add((0, "x", 0)), append("in/log", "oops\n")
        service.until(lambda: scrape(address)["spectre_rejected_events_total", "unreadable"])
        seen = scrape(address)
        assert [seen["spectre_matches_total", name] for name in rules.names] == [1, 0]
        assert [
            seen[f"spectre_{x}",] for x in ("events_total", "late_events_total", "open_windows")
        ] == [4, 1, 3]
        assert (
            seen["spectre_watermark_delay_seconds",] > 86_400 and seen["spectre_memory_bytes",] > 0
        )
        assert seen["spectre_checkpoint_duration_seconds_count",] > 0
        assert [get(address, path)[0] for path in ("/health", "/ready", "/x")] == [200, 200, 404]
        shutil.rmtree("in")
        service.until(lambda: get(address, "/ready") == (503, "in: No such file or directory\n"))
        assert get(address, "/health")[0] == 200 and not scrape(address)["spectre_ready",]
        served = {name for name, *_ in scrape(address)} | {"spectre_consumer_lag"}
    for path in ("examples/deploy/alerts.yml", "docs/operating.md"):
        named = set(re.findall(r"spectre_[a-z_]+", (ROOT / path).read_text())) - {"spectre_cep"}
        assert named and all({name, f"{name}_count"} & served for name in named), path


def test_every_line_of_the_log_can_be_json():
    Path("query.sql").write_text("ORDER BY t MEASURES 1 / v AS v PATTERN (A)")
    append("in/log", '{"t": 1, "v": 1}\n\x1b[2J\n')
    options = ["--watch", "in", "--until-idle", "0", "--log-format", "json"]
    said = stream(*options).stderr
    append("in/log", '{"t": 2, "v": 0}\n')
    lines = list(map(json.loads, (said + stream(*options, code=4).stderr).splitlines()))
    assert [each["level"] for each in lines] == ["warning", "info", "error"]
    assert lines[2]["message"].startswith("in/log, line 3: division by zero") and lines[2]["time"]


@pytest.mark.parametrize(
    ("options", "module", "extra"),
    [
        ({"source": "in", "metrics": 0}, "watching.metrics", "metrics"),
        ({"source": "kafka://127.0.0.1:1/events"}, "kafka.cluster", "kafka"),
    ],
)
def test_a_missing_library_names_its_extra(monkeypatch, options, module, extra):
    monkeypatch.setitem(sys.modules, f"spectre.service.{module}", None)
    with pytest.raises(spectre.SpectreError, match=rf"spectre-cep\[{extra}\]"):
        spectre.serve("PATTERN (A)", sink=print, **options)
