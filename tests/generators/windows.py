"""Random WITHIN clauses."""


def random_within(rng, form, clock, row_condition):
    """`clock` is the first ORDER BY column if windows can be measured on it, else None."""
    measured_on = clock if rng.maybe(0.55) else None
    size = rng.randint(*rng.weighted({(1, 6): 1, (7, 40): 6, (60, 150): 2}))
    text = f"WITHIN {random_size(rng, size, measured_on)}"
    if form == "variable":
        text += " FROM A"
    elif form == "every":
        hop = max(1, rng.pick(size, size, size // 2, size // 3 + 1, size * 3 // 4, size + 3))
        text += f" FROM EVERY {random_size(rng, hop, measured_on)}"
    elif form == "when":
        text += f" FROM WHEN {row_condition()}"
    if rng.maybe(0.2):
        text += f" UNTIL {row_condition()}"
    if rng.maybe(0.25):
        text += f" LIMIT {rng.constant(rng.pick(1, 1, 2, 3))} PER WINDOW"
    return text


def random_size(rng, ticks, clock):
    """About `ticks` of the clock; sometimes it ends between two values that the column can hold."""
    between = rng.maybe(0.2)
    match clock:
        case "t" if between:
            return f"{rng.constant(ticks * 1000 + 500)} MILLISECONDS"
        case "t" if ticks >= 60 and rng.maybe(0.5):
            return rng.pick("1 MINUTE", "INTERVAL '2' MINUTE")
        case "t" if rng.maybe(0.3):
            return f"INTERVAL '{ticks}' SECOND"
        case "t":
            return f"{rng.constant(ticks)} SECONDS"
        case "day":
            return f"{ticks * 24 + 12} HOURS" if between else f"{rng.constant(ticks)} DAYS"
        case "pos":
            return str(ticks / 4 + between / 8)
        case "tick":
            return f"{ticks}.5" if between else rng.constant(ticks)
    return f"{rng.constant(ticks)} EVENTS"
