"""The options of `spectre stream`, and which of them go together."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import click

_OPTIONS = [
    click.option(
        "--from", "topics", metavar="URL", help="Read from kafka://HOST:PORT/TOPIC[,TOPIC]."
    ),
    click.option(
        "--watch", metavar="DIR", help="Read the files in DIR by name, as they come and grow."
    ),
    click.option(
        "--listen",
        metavar="[HOST:]PORT",
        help="Read from TCP connections. HOST is 127.0.0.1 unless given; port 0 is any free one.",
    ),
    click.option(
        "-o",
        "--output",
        "path",
        metavar="FILE",
        help="The file to write, or kafka://HOST:PORT/TOPIC, instead of stdout.",
    ),
    click.option(
        "--format",
        "format_",
        type=click.Choice(["csv", "tsv", "jsonl"]),
        help="Of the output. By default, its extension decides, or else it is CSV.",
    ),
    click.option(
        "--spreadsheet-safe",
        is_flag=True,
        help="In CSV and TSV, put ' before text that a spreadsheet would run as a formula.",
    ),
    click.option(
        "--lateness",
        metavar="LENGTH",
        default="0",
        show_default=True,
        help="How far an event may lie behind the latest: '5 seconds', or a number on a number.",
    ),
    click.option(
        "--late",
        type=click.Choice(["set_aside", "error", "repair"]),
        default="set_aside",
        show_default=True,
        help="What happens to an event that is later still. repair adds the column change.",
    ),
    click.option(
        "--retention", metavar="LENGTH", help="How far back to repair.  [default: for ever]"
    ),
    click.option(
        "--max-ahead",
        metavar="LENGTH",
        default="auto",
        help="Set aside an event that is further ahead, unless the stream has moved on; or off.  "
        "[default: a day, for times in the future]",
    ),
    click.option(
        "--idle",
        metavar="DURATION",
        help="When nothing has come for so long, time moves on with the wall clock.",
    ),
    click.option("--checkpoint", metavar="DIR", help="Keep the state here, and go on from it."),
    click.option(
        "--rejects",
        metavar="FILE",
        help="Keep bad lines and late events here, as JSON Lines.  [default: in the checkpoint]",
    ),
    click.option(
        "--until-idle",
        metavar="SECONDS",
        type=click.FloatRange(min=0),
        help="The input ends when nothing has come for so long.",
    ),
    click.option(
        "--keep-open",
        is_flag=True,
        help="At the end of the input, leave the windows open in the checkpoint, for the next run.",
    ),
    click.option(
        "--longest-line",
        metavar="BYTES",
        type=click.IntRange(min=1),
        default=1 << 20,
        show_default=True,
        help="A longer line is refused, or in a watched folder set aside.",
    ),
    click.option(
        "--workers",
        metavar="N",
        type=click.IntRange(min=1),
        help="The number of threads.  [default: the usable cores]",
    ),
    click.option(
        "--retune",
        is_flag=True,
        help="Go on from the checkpoint though values in DEFINE, HAVING or MEASURES have changed.",
    ),
    click.option(
        "--early",
        metavar="PROBABILITY",
        type=click.FloatRange(0, 1, min_open=True),
        help="Also write each window once it is so likely to match, and later its verdict.",
    ),
    click.option(
        "--learn",
        metavar="COLUMN",
        multiple=True,
        help="With --early, learn from this column's latest value too.",
    ),
    click.option(
        "--reload", is_flag=True, help="With rules, read them again whenever they change."
    ),
    click.option(
        "--on-error",
        type=click.Choice(["suspend", "raise", "skip"]),
        help="What an evaluation error does. With skip it counts as NULL.  "
        "[default: raise; with rules, suspend]",
    ),
    click.option(
        "--stats",
        "show_stats",
        is_flag=True,
        help="With rules, print each one's time and memory at the end, as SIGUSR1 always does.",
    ),
    click.option(
        "--kafka-config",
        metavar="FILE",
        help="Settings of the Kafka clients and the schema registry, as name=value lines.",
    ),
    click.option(
        "--partition-idle",
        metavar="SECONDS",
        type=click.FloatRange(min=0),
        default=2,
        show_default=True,
        help="How long a partition with nothing to read still holds the watermark.",
    ),
    click.option(
        "--accept-loss",
        is_flag=True,
        help="Go on although Kafka has removed records that were not read.",
    ),
    click.option(
        "--transactions/--no-transactions",
        default=True,
        help="Without them, matches reach Kafka sooner, and a crash repeats some.",
    ),
    click.option(
        "--metrics",
        metavar="[HOST:]PORT",
        help="Serve /metrics, /health and /ready. HOST is 127.0.0.1 unless given.",
    ),
    click.option(
        "--log-format",
        type=click.Choice(["text", "json"]),
        default="text",
        show_default=True,
        help="Of notes, warnings and errors.",
    ),
]


def stream_options(command: Callable[..., None]) -> Callable[..., None]:
    return reduce(lambda inner, option: option(inner), reversed(_OPTIONS), command)


def check_stream_options(given: Mapping[str, Any], *, has_rules: bool) -> None:
    from spectre.service.kafka.settings import is_kafka

    sources = sum(given[name] is not None for name in ("topics", "watch", "listen"))
    uses_kafka = given["topics"] or is_kafka(given["path"])
    faults = {
        "choose one of --from, --watch and --listen": sources > 1,
        "--from takes kafka://HOST:PORT/TOPIC; for a folder, see --watch": (
            given["topics"] is not None and not is_kafka(given["topics"])
        ),
        "--keep-open needs --checkpoint": given["keep_open"] and given["checkpoint"] is None,
        "--retune needs --checkpoint": given["retune"] and given["checkpoint"] is None,
        "--until-idle needs --from, --watch or --listen": (
            given["until_idle"] is not None and not sources
        ),
        "--learn needs --early": given["learn"] and given["early"] is None,
        "--retention needs --late repair": given["retention"] and given["late"] != "repair",
        "--reload, --stats and --on-error suspend need a folder of rules": (
            not has_rules
            and (given["reload"] or given["show_stats"] or given["on_error"] == "suspend")
        ),
        "--kafka-config needs a Kafka address in --from or -o": (
            given["kafka_config"] and not uses_kafka
        ),
    }
    for message, applies in faults.items():
        if applies:
            raise click.UsageError(message)
