"""Coverage-guided fuzzing of JSON paths: any path is refused, or gives a value for any document.

Run it with `make fuzz`. Arguments go to libFuzzer; a finding is saved under build/fuzz/.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from pathlib import Path

import atheris
import pyarrow as pa

WORK = Path(__file__).resolve().parent.parent / "build" / "fuzz"

with atheris.instrument_imports(include=["spectre.language.lowering.json"]):
    import spectre
    import spectre.language.lowering.json.paths

FUNCTIONS = ["JSON_EXTRACT_SCALAR", "GET_JSON_OBJECT", "JSON_VALUE"]
PATHS = ['$.a[0]["b c"]', "$.a[*]['b c']", 'strict $.*[last]."b c"']
DOCUMENT = '{"a": [{"b c": 1.5}, "\\u00e9", [null, true]]}'


def check(data: bytes) -> None:
    """A byte picks the function. The first line is the path, and the rest the document."""
    path, _, document = data[1:].partition(b"\n")
    text = f"MEASURES {FUNCTIONS[sum(data[:1]) % len(FUNCTIONS)]}(doc, :path) AS v PATTERN (A)"
    with suppress(spectre.QueryError, spectre.LimitError):
        query = spectre.compile(text, params={"path": path.decode(errors="replace")})
        values = query.run(pa.table({"doc": [document, DOCUMENT.encode()]}), workers=1)
        values.validate(full=True)


def main() -> None:
    corpus = WORK / "paths"
    corpus.mkdir(parents=True, exist_ok=True)
    for index, path in enumerate(PATHS):
        (corpus / f"seed-{index}").write_text(f"{chr(index)}{path}\n{DOCUMENT}")
    options = [f"-artifact_prefix={WORK}/", "-timeout=10"]
    atheris.Setup([sys.argv[0], *options, *sys.argv[1:], str(corpus)], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
