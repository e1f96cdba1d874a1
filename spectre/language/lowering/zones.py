"""Between instants and the wall clock of a time zone."""

from __future__ import annotations

from dataclasses import replace

import pyarrow as pa

from spectre.language import types
from spectre.language.lowering.kernels import Kernel, apply_kernel
from spectre.language.lowering.site import Site, retyped
from spectre.language.time_literals import fixed_offset, from_seconds, instant_of, zone_named
from spectre.language.types import Typed, constant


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

    return pc.local_timestamp(instants.view(pa.timestamp(instants.type.unit, zone)))


def _instant(clock: pa.Array, zone: str) -> pa.Array:
    """As `instant_of`: a skipped time keeps the offset from before the gap."""
    import pyarrow.compute as pc

    before = pc.assume_timezone(clock, zone, ambiguous="earliest", nonexistent="earliest")
    return pc.add(before, pc.subtract(clock, pc.local_timestamp(before)))
