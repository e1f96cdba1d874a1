"""Between instants and the wall clock of a time zone."""

from __future__ import annotations

import datetime as dt
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from spectre.language import types
from spectre.language.lowering.kernels import Kernel, apply_kernel
from spectre.language.lowering.site import Site, retyped
from spectre.language.time_literals import fixed_offset, from_seconds, instant_of, zone_named
from spectre.language.types import Typed, constant
from spectre.language.units import TICKS_PER_SECOND

_LISTED_UNTIL = 2_140_000_000  # October 2037
_SECONDS_AN_ERA = 146_097 * 86_400


def in_session(site: Site, value: Typed) -> Typed:
    """An instant, as the session's clock shows it. Anything else is left alone."""
    if site.zone is None or value.type.zone in (None, site.zone):
        return value
    return replace(value, type=types.timestamp(value.type.unit, site.zone))


def wall_clock(site: Site, value: Typed) -> Typed:
    """A timestamp without its zone, as a clock there shows it. Anything else is left alone."""
    if value.type.zone is None:
        return value
    naive = types.timestamp(value.type.unit)
    zone = zone_named(value.type.zone, site.offset)
    if (ahead := fixed_offset(zone)) is not None:
        return _shifted(site, value, ahead, naive)
    return apply_kernel(site, Kernel(_local, naive), [value], [constant(zone, types.VARCHAR)])


def in_zone(site: Site, value: Typed, zone: str | None) -> Typed:
    """The instant at which a clock in `zone` shows this timestamp, which has no zone."""
    if zone is None:
        return value
    zoned = types.timestamp(value.type.unit, zone)
    if value.integer is not None:
        instant = instant_of(value.integer * value.type.step, zone, site.offset)
        return from_seconds(instant, zoned, site.offset)
    name = zone_named(zone, site.offset)
    if (ahead := fixed_offset(name)) is not None:
        return _shifted(site, value, -ahead, zoned)
    return apply_kernel(site, Kernel(_instant, zoned), [value], [constant(name, types.VARCHAR)])


def _shifted(site: Site, value: Typed, seconds: int, type: types.Type) -> Typed:
    if seconds == 0:
        return retyped(value, type)
    return site.call("add", type, value, int(seconds / type.step), can_fail=True)


def _local(instants: pa.Array, zone: str) -> pa.Array:
    import pyarrow.compute as pc

    clock = pc.local_timestamp(instants.view(pa.timestamp(instants.type.unit, zone)))
    return _with_far_years(clock, instants, zone, is_clock=False)


def _instant(clock: pa.Array, zone: str) -> pa.Array:
    """As `instant_of`: a skipped time keeps the offset from before the gap."""
    import pyarrow.compute as pc

    before = pc.assume_timezone(clock, zone, ambiguous="earliest", nonexistent="earliest")
    instants = pc.add(before, pc.subtract(clock, pc.local_timestamp(before)))
    return _with_far_years(instants, clock, zone, is_clock=True)


def _with_far_years(result: pa.Array, given: pa.Array, zone: str, *, is_clock: bool) -> pa.Array:
    """Arrow knows only the changes that a zone's file lists, and not its rule for later years."""
    ticks = given.view(pa.int64()).fill_null(0).to_numpy()
    second = TICKS_PER_SECOND[given.type.unit]
    (far,) = np.nonzero(ticks // second >= _LISTED_UNTIL)
    if not len(far):
        return result
    # The calendar repeats every 400 years, and clocks change on a quarter of an hour.
    since = (ticks[far] // second - _LISTED_UNTIL) % _SECONDS_AN_ERA
    quarters, places = np.unique(since // 900, return_inverse=True)
    rules = ZoneInfo(zone)

    def seconds_ahead(quarter: int) -> float:
        moment = dt.datetime.fromtimestamp(_LISTED_UNTIL + 900 * quarter, dt.timezone.utc)
        local = moment.replace(tzinfo=rules) if is_clock else moment.astimezone(rules)
        return (local.utcoffset() or dt.timedelta()).total_seconds()

    ahead = np.array([seconds_ahead(each) for each in quarters.tolist()], np.int64)[places] * second
    values = result.view(pa.int64()).fill_null(0).to_numpy().copy()
    values[far] = ticks[far] - ahead if is_clock else ticks[far] + ahead
    return pa.array(values, mask=given.is_null().to_numpy(zero_copy_only=False)).view(result.type)
