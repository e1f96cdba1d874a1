"""Where an event happened: in which network, and how far from another."""

from __future__ import annotations

import ipaddress
import math
from dataclasses import replace

from spectre.language import types
from spectre.language.diagnostics import shortened
from spectre.language.lowering.casts import cast
from spectre.language.lowering.conversions import as_double
from spectre.language.lowering.logic import all_of, any_of
from spectre.language.lowering.nested.lambdas import looped, parameter
from spectre.language.lowering.registry import FUNCTIONS, function
from spectre.language.lowering.site import Site
from spectre.language.types import BOOLEAN, DOUBLE, IPADDRESS, VARBINARY, Typed, constant

_VERSION_4 = 0xFFFF << 32
_EARTH_KILOMETRES = 6371.01


@function("ip_in_cidr")
def is_in_networks(site: Site, address: Typed, *networks: Typed) -> Typed:
    if address.type != IPADDRESS:
        address = cast(site, site.string(address), IPADDRESS)
    spans = [_span(site, each.text) for each in networks if each.text is not None]
    # Apart by version, since ::/0 spans the addresses of version 4 but holds none of them.
    versions = [[x for x in spans if (x[0] >> 32 == 0xFFFF) == is_4] for is_4 in (True, False)]
    tests = [
        site.test("is_in_networks", address, constant(_merged(own), VARBINARY))
        for own in versions
        if own or not networks
    ]
    others = (_is_in(site, address, each) for each in networks if each.text is None)
    return any_of(site, *tests, *others)


def _is_in(site: Site, address: Typed, network: Typed) -> Typed:
    if network.type.element and network.family == "array":
        item = parameter(network.type.element)
        return looped(site, "any", BOOLEAN, network, [item], _is_in(site, address, item))
    span = site.call("parse_network", VARBINARY, site.string(network), can_fail=True)
    return site.test("is_in_networks", address, span)


def _span(site: Site, text: str) -> tuple[int, int]:
    try:
        network = ipaddress.ip_network(text.strip())
    except ValueError as error:
        raise site.error(f"a network is written as 10.0.0.0/8: {shortened(str(error))}") from None
    first = int(network.network_address) + _VERSION_4 * (network.version == 4)
    return first, first + network.num_addresses - 1


def _merged(spans: list[tuple[int, int]]) -> bytes:
    bounds: list[int] = []
    for first, last in sorted(spans):
        if bounds and first <= bounds[-1]:
            bounds[-1] = max(bounds[-1], last)
        else:
            bounds += first, last
    return b"".join(bound.to_bytes(16, "big") for bound in bounds)


@function("great_circle_distance")
def _distance(site: Site, north: Typed, east: Typed, to_north: Typed, to_east: Typed) -> Typed:
    """In kilometres, by Vincenty's formula for a sphere, which is accurate at any distance."""

    def of(name: str, *operands: Typed | float) -> Typed:
        if name in ("add", "sub", "mul", "abs"):
            return site.call(name, DOUBLE, *operands)
        return FUNCTIONS[name].lower(replace(site, name=name.upper()), *operands)

    degrees = [as_double(site, each) for each in (north, east, to_north, to_east)]
    start, first, end, second = (of("mul", each, math.pi / 180) for each in degrees)
    turn = of("sub", first, second)
    level = of("mul", of("cos", end), of("cos", turn))
    across = of("mul", of("cos", end), of("sin", turn))
    along = of(
        "sub", of("mul", of("cos", start), of("sin", end)), of("mul", of("sin", start), level)
    )
    toward = of(
        "add", of("mul", of("sin", start), of("sin", end)), of("mul", of("cos", start), level)
    )
    apart = of("sqrt", of("add", of("mul", across, across), of("mul", along, along)))
    distance = of("mul", of("atan2", apart, toward), _EARTH_KILOMETRES)
    limits = zip(degrees, (90.0, 180.0) * 2, strict=True)
    is_on_earth = all_of(site, *(site.test("le", of("abs", x), most) for x, most in limits))
    fault = site.failure(types.DOUBLE, "a latitude beyond 90 or a longitude beyond 180 degrees")
    is_faulty = all_of(
        site, site.test("not", is_on_earth), site.test("not", site.test("is_null", distance))
    )
    return site.call("if", DOUBLE, is_faulty, fault, distance)
