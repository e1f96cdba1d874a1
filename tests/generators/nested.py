"""Seeded tables of nested data, and well-typed expressions over them, in Trino's words."""

import json
import re

import pyarrow as pa

ITEM = pa.struct({"sku": pa.string(), "qty": pa.int64(), "lots": pa.list_(pa.int64())})
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "num": pa.int64(),
        "word": pa.string(),
        "nums": pa.list_(pa.int64()),
        "others": pa.list_(pa.int64()),
        "words": pa.list_(pa.string()),
        "items": pa.list_(ITEM),
        "counts": pa.map_(pa.string(), pa.int64()),
        "doc": pa.string(),
    }
)
TRINO_TYPES = {
    "id": "BIGINT",
    "num": "BIGINT",
    "word": "VARCHAR",
    "nums": "ARRAY(BIGINT)",
    "others": "ARRAY(BIGINT)",
    "words": "ARRAY(VARCHAR)",
    "items": "ARRAY(ROW(sku VARCHAR, qty BIGINT, lots ARRAY(BIGINT)))",
    "counts": "MAP(VARCHAR, BIGINT)",
    "doc": "VARCHAR",
}
_WORDS = ["a", "b", "c", "é", ""]
_LEAVES = {
    "int": ["num", "num", "0", "1", "2", "-1"],
    "text": ["word", "'a'", "'b'"],
    "bool": ["(num > 0)", "(word = 'a')"],
    "ints": ["nums", "others", "ARRAY[1, 2]", "ARRAY[num, 1]"],
    "texts": ["words"],
    "items": ["items"],
    "item": ["ELEMENT_AT(items, 1)"],
    "map": ["counts"],
    "key": ["word", "'a'", "'b'"],
    "simple": ["'$.a'", "'$.a.b'", "'$.b[0]'", "'$[1]'", "'$.b[1].a'", "'$[\"c\"]'", "'$'"],
    "path": [
        f"'{mode} ${steps}'"
        for mode in ("lax", "strict")
        for steps in ("", ".a", ".a.b", ".b[0]", "[*].a", ".b[last]", ".*", "[1]")
    ],
}
# `<x:int>` declares a lambda's parameter, which the slots after it may use.
_FORMS = {
    "int": [
        "<ints>[<int>]",
        "ELEMENT_AT(<ints>, <int>)",
        "CARDINALITY(<ints>)",
        "CARDINALITY(<items>)",
        "CARDINALITY(<map>)",
        "<map>[<key>]",
        "ELEMENT_AT(<map>, <key>)",
        "<item>.qty",
        "ARRAY_MAX(<ints>)",
        "ARRAY_MIN(<ints>)",
        "ARRAY_POSITION(<ints>, <int>)",
        "REDUCE(<ints>, CAST(0 AS BIGINT), (<s:int>, <x:int>) -> s + <int>, z -> z)",
        "(<int> + <int>)",
        "COALESCE(<int>, 7)",
        "JSON_VALUE(doc, <path> RETURNING BIGINT)",
        "JSON_ARRAY_LENGTH(doc)",
    ],
    "text": [
        "ELEMENT_AT(<texts>, <int>)",
        "<item>.sku",
        "ARRAY_JOIN(<ints>, '-', '?')",
        "ARRAY_MAX(<texts>)",
        "JSON_EXTRACT_SCALAR(doc, <simple>)",
        "JSON_VALUE(doc, <path>)",
        "JSON_VALUE(doc, <path> DEFAULT 'none' ON EMPTY DEFAULT 'bad' ON ERROR)",
    ],
    "bool": [
        "ANY_MATCH(<ints>, <x:int> -> <bool>)",
        "ALL_MATCH(<ints>, <x:int> -> x > <int>)",
        "NONE_MATCH(<texts>, <w:text> -> w = <text>)",
        "ANY_MATCH(<items>, <i:item> -> i.sku = <text>)",
        "ALL_MATCH(<items>, <i:item> -> <bool>)",
        "CONTAINS(<ints>, <int>)",
        "CONTAINS(<texts>, <text>)",
        "ARRAYS_OVERLAP(<ints>, <ints>)",
        "(<ints> = <ints>)",
        "(<ints> IS DISTINCT FROM <ints>)",
        "(<int> < <int>)",
        "(<text> = <text>)",
        "(<item> IS NULL)",
        "JSON_EXISTS(doc, <path>)",
    ],
    "ints": [
        "FILTER(<ints>, <x:int> -> <bool>)",
        "TRANSFORM(<ints>, <x:int> -> x + <int>)",
        "TRANSFORM(<items>, <i:item> -> <int>)",
        "FLATTEN(TRANSFORM(<items>, i -> i.lots))",
        "ZIP_WITH(<ints>, <ints>, (<x:int>, <y:int>) -> x - y)",
        "SLICE(<ints>, <int>, <int>)",
        "SLICE(<ints>, 2, 2)",
        "ARRAY_SORT(<ints>)",
        "ARRAY_DISTINCT(<ints>)",
        "ARRAY_INTERSECT(<ints>, <ints>)",
        "ARRAY_UNION(<ints>, <ints>)",
        # Trino 434 leaves duplicates if the second array is empty.
        "ARRAY_DISTINCT(ARRAY_EXCEPT(<ints>, <ints>))",
        "ARRAY_REMOVE(<ints>, <int>)",
        "(<ints> || <ints>)",
        "MAP_VALUES(<map>)",
        "<item>.lots",
    ],
    "texts": ["MAP_KEYS(<map>)", "TRANSFORM(<items>, i -> i.sku)", "ARRAY_SORT(<texts>)"],
    "items": ["FILTER(<items>, <i:item> -> <bool>)", "SLICE(<items>, -2, 2)"],
    "item": ["<items>[1]", "ELEMENT_AT(<items>, -1)"],
    "map": [
        "MAP_FILTER(<map>, (<k:text>, <v:int>) -> v > <int>)",
        "TRANSFORM_VALUES(<map>, (<k:text>, <v:int>) -> <int>)",
    ],
    "row": ["ROW(<int>, <text>, <ints>)"],
}


def nested_expression(chance):
    kind = chance.choice([kind for kind, forms in _FORMS.items() for _ in forms])
    return _expression(chance, kind, chance.randint(1, 3), {})


def _expression(chance, kind, depth, parameters):
    if depth == 0 or kind not in _FORMS:
        own = [name for name, its in parameters.items() if its == kind]
        return chance.choice(own * 4 + _LEAVES[kind])
    parameters = dict(parameters)

    def fill(slot):
        if slot[1]:
            parameters[slot[1]] = slot[2]
            return slot[1]
        return _expression(chance, slot[2], chance.randrange(depth), parameters)

    return re.sub(r"<(?:(\w):)?(\w+)>", fill, chance.choice(_FORMS[kind]))


def nested_table(chance, rows):
    def maybe(value):
        return None if chance.random() < 0.12 else value

    def number():
        return maybe(chance.randint(-2, 3))

    def word():
        return maybe(chance.choice(_WORDS))

    def several(make):
        return maybe([make() for _ in range(chance.randrange(5))])

    def item():
        return maybe({"sku": word(), "qty": number(), "lots": several(number)})

    def keys(most):
        return sorted(chance.sample(_WORDS[:3], chance.randint(0, most)))

    def document(depth):
        form = chance.randrange(4) if depth else 3
        if form < 2:
            return {key: document(depth - 1) for key in keys(3)}
        if form == 2:
            return [document(depth - 1) for _ in range(chance.randrange(3))]
        return chance.choice([number(), number(), word(), True, "12"])

    def row(id):
        text = "{broken" if id % 11 == 10 else maybe(json.dumps(document(3)))
        counts = maybe([(key, number()) for key in keys(3)])
        lists = several(number), several(number), several(word), several(item)
        return dict(zip(SCHEMA.names, (id, number(), word(), *lists, counts, text), strict=True))

    return pa.Table.from_pylist([row(id) for id in range(rows)], SCHEMA)
