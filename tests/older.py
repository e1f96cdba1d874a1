"""What the oldest libraries lack. For a type of Arrow, the nearest that they have stands in."""

import inspect

import numpy as np
import pyarrow as pa
from click.testing import CliRunner

STRING_VIEW = getattr(pa, "string_view", pa.large_string)()
BINARY_VIEW = getattr(pa, "binary_view", pa.large_binary)()
UUID = pa.uuid() if hasattr(pa, "uuid") else pa.binary(16)
decimal32 = getattr(pa, "decimal32", pa.decimal128)
decimal64 = getattr(pa, "decimal64", pa.decimal128)


def cli_runner():
    """It keeps the two outputs apart, as every one does from click 8.2 on."""
    mixes = "mix_stderr" in inspect.signature(CliRunner).parameters
    return CliRunner(mix_stderr=False) if mixes else CliRunner()


def halves(numbers):
    return pa.array([None if x is None else np.float16(x) for x in numbers], pa.float16())
