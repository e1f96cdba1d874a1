"""`max_ahead`: keeps an event with a bad clock from moving the watermark.

`verdict` decides, from the times alone, whether the stream has moved on. `guard` applies that to
the events, and holds those that are in doubt.
"""
