"""Random expressions that both Spark SQL and its dialect take, on awkward synthetic values.

In a template, a field that names a kind is a subexpression, and any other is a choice of words.
"""

import datetime as dt
import math
import re
from decimal import Decimal

import pyarrow as pa

ROWS = 24


def _instants(*texts):
    return [dt.datetime.fromisoformat(f"{text}+00:00") for text in texts]


def _decimals(texts):
    return [Decimal(text) for text in texts.split()]


# Around New York's changes of the clock, the ends of months, and 1970.
_INSTANTS = _instants(
    "2024-01-08 04:30:15", "2024-01-08 05:10:00.250", "2024-03-09 07:30:00", "2024-03-10 06:59:59",
    "2024-03-10 07:00:00", "2024-03-10 02:30:00", "2024-11-02 05:30:00", "2024-11-03 05:30:00",
    "2024-11-03 06:30:00", "2024-11-03 01:30:00", "2024-11-04 06:30:00", "2024-01-31 17:00:00",
    "2024-02-29 17:00:00", "2024-02-29 16:59:59.999999", "2023-01-01 02:00:00",
    "1969-12-31 23:59:59.500",
)  # fmt: skip
_DOUBLES = [0.0, -0.0, 1.0, -1.0, 2.5, -2.5, 2.7, 1.005, 0.1, 250.0, 1e7, 1e-4, 8.0, 2.0**63, 1e300]
_WORDS = [
    "", " ", "a", "hello", "a_b", "a.b,c", "order 17", " pad\t", "Straße ΟΔΟΣ", "it's x-ray", "50%",
    "ab\n", "a\rb", "日本,語", "abab", "A\\b",
]  # fmt: skip
_NUMERALS = [
    "1", " 12\n", "-3", "+7", "2.5", "1e3", "1.5d", "NaN", "-inf", "Infinity", "1e999", "0x1p3", "",
    "abc", "yes", "N", "true", " f ", ".5", "5.", "3000000000", "0",
]  # fmt: skip
_DATE_TEXTS = [
    "2024-01-31", "2024-1-7", "2024", "2024-02", "2024-02-30", " 2024-03-10 02:30:00 ", "24-01-01",
    "2024-11-03 01:30:00", "2024-01-07T23:30:15", "2024-01-07 23:30:15.1234567", "2024-01-07 9",
    "2024-01-07 23:30", "2024-01-07 23:30:15Z", "2024-01-07 23:30:15+05:30", "2024-01-07 junk",
    "2024-01-07 23:30:15 Europe/Berlin", "2024-01-07Z", "07/01/24", "2024-01-07 23:30:15.5", "x",
]  # fmt: skip
_VALUES = {
    "i8": (pa.int8(), [0, 1, -1, 2, 7, 127, -128]),
    "i32": (pa.int32(), [0, 1, -1, 2, 7, -7, 15, 300, 2**31 - 1, -(2**31)]),
    "i64": (pa.int64(), [0, 1, -1, 2, 7, -7, 25, 2**53 + 1, 2**63 - 1, -(2**63)]),
    "n": (pa.int32(), [0, 1, 2, 3, 6, -1, -2, -7]),
    "epoch": (pa.int64(), [0, -1, 1704688215, 1730615400]),
    "f32": (pa.float32(), [0.0, 1.0, -2.5, 0.1, 16777216.0, 1e-5, math.nan, math.inf]),
    "f64": (pa.float64(), [*_DOUBLES, math.nan, math.inf, -math.inf]),
    "g64": (pa.float64(), [*_DOUBLES, math.nan, math.nan]),
    "money": (pa.decimal128(10, 2), _decimals("0 1 2.50 -2.50 0.05 -0.99 3 99999999.99")),
    "fine": (pa.decimal128(38, 18), _decimals(f"0 1.5 -0.000000499999999999 12345.678 {10**19}")),
    "huge": (pa.decimal128(38, 0), _decimals(f"0 3 -20 {10**37}")),
    "s": (pa.string(), _WORDS),
    "part": (pa.string(), ["", "a", "b", ",", "ab", " ", "l"]),
    "numeral": (pa.string(), _NUMERALS),
    "written": (pa.string(), _DATE_TEXTS),
    "ok": (pa.bool_(), [True, False]),
    "d": (pa.date32(), [each.date() for each in _INSTANTS]),
    "ts": (pa.timestamp("us", "UTC"), _INSTANTS),
    "ts2": (pa.timestamp("us", "UTC"), _INSTANTS),
    "ntz": (pa.timestamp("us"), [each.replace(tzinfo=None) for each in _INSTANTS]),
    "span": (pa.duration("us"), [dt.timedelta(0, s) for s in (0, 1.5, -90, 3e-6, 86400, -93600)]),
}

_LEAVES = {
    "int": ["i8", "i32", "i64", "n", "n", "2", "7", "-3", "100"],
    "float": ["f32", "f64", "f64", "g64", "2.5e0", "CAST('NaN' AS DOUBLE)"],
    "decimal": ["money", "money", "fine", "huge", "0.1", "2.70", "12345678901234567890"],
    "text": ["s", "s", "s", "part", "'a'", r"'it\'s\t\u00e9\101'", '"b""c"', r"r'\d'", "'a''b'"],
    "bool": ["ok", "ok", "TRUE"],
    "date": ["d", "d", "DATE '2024-01-31'"],
    "instant": ["ts", "ts2", "TIMESTAMP '2024-01-07 23:30:15'", "TIMESTAMP '2024-03-09 12:00:00Z'"],
    "clock": ["ntz"],
    "interval": ["span", "INTERVAL '90' MINUTE", "INTERVAL '24' HOUR", "INTERVAL '2' DAY"],
    "array": ["ARRAY(n, i8, 2)", "ARRAY(i64)", "ARRAY(f64, g64)", "ARRAY(money, n)"],
    "texts": ["SPLIT(s, ',')", "ARRAY(s, part)"],
}
_KINDS = {
    "number": ["int", "float", "decimal"],
    "exact": ["int", "decimal"],
    "moment": ["date", "instant", "clock"],
    "any": ["int", "float", "decimal", "text", "bool", "date", "instant", "clock"],
}
_CHOICES = {
    "compare": "= | <> | != | < | <= | > | >= | <=>",
    "op": "+ | - | * | %",
    "sign": "+ | -",
    "not": " | NOT",
    "small": "n | n | 0 | 1 | 2 | -1 | -9",
    "places": "0 | 1 | 2 | -1 | 5",
    "cast": "CAST | TRY_CAST",
    "integer": "TINYINT | SMALLINT | INT | BIGINT",
    "unit": "MICROSECOND | SECOND | MINUTE | HOUR | DAY | WEEK | MONTH | QUARTER | YEAR",
    "level": "'millisecond' | 'MINUTE' | 'hour' | 'DD' | 'week' | 'MM' | 'quarter' | 'YYYY'",
    "field": "YEAR | QUARTER | MONTH | WEEK | DAY | DOW | DAYOFWEEK | DOY | HOUR | MINUTE",
    "of_date": "YEAR | QUARTER | MONTH | DAY | DAYOFMONTH | DAYOFYEAR | DAYOFWEEK | WEEKOFYEAR",
    "of_clock": "HOUR | MINUTE | SECOND",
    "maths": "SQRT | CBRT | EXP | LN | LOG | LOG2 | LOG10 | SIN | COS | TAN | ASIN | ACOS | ATAN"
    " | SINH | COSH | TANH | DEGREES | RADIANS | SIGN",
    "extreme": "GREATEST | LEAST",
    "coalesce": "COALESCE | NVL | IFNULL",
    "trim": "TRIM | LTRIM | RTRIM",
    "side": "BOTH | LEADING | TRAILING",
    "pad": "LPAD | RPAD",
    "length": "LENGTH | LEN | CHAR_LENGTH | CHARACTER_LENGTH | OCTET_LENGTH",
    "case": "UPPER | LOWER | INITCAP | REVERSE",
    "affix": "STARTSWITH | ENDSWITH | CONTAINS",
    "like": r"'a\_b' | 'a_b' | '%\%' | '%l%' | 'A\\\\b' | '_' | 'STRASSE%' | part",
    "regex": r"'\\d+' | '\d+' | r'(\w)\s?(\d)?' | '^a|b$' | '(b*)' | 'a.b' | '.' | '[^a-c,]' | ','"
    r" | '(?i)(s)' | '(?s)a.b' | r'\.' | '' | r'(\S+)$' | r'(?<x>a)(?=b)' | r'\Q.\E' | '(|a)'"
    r" | r'[\s-_]+' | r'[\w-.]' | r'\bo' | r'[]a|~]{1,2}'",
    "replacement": r"'-' | '' | '<$0>' | r'\1\$' | part",
    "format": "'yyyy-MM-dd' | 'yyyy-MM-dd HH:mm:ss' | 'dd/MM/yy' | 'yyyy-M-d' | 'yyyy'"
    " | 'yyyy-MM-dd HH:mm:ss.SSS' | \"yyyy-MM-dd'T'HH:mm:ss\"",
    "shown": "'EEEE, d MMMM yy' | 'EEE MMM DDD hh a' | 'H:mm:ss.SSSSSS' | 'yyyy-MM-dd'",
    "zone": "'UTC' | 'Asia/Kolkata' | 'America/New_York' | '+02:00'",
    "stamp": "'2024-01-07' | '2024-01-07 23:30:15' | '2024-01-31 12:00:00' | written",
}

_OF_ANY_KIND = [
    "CASE WHEN {bool} THEN {same} ELSE {same} END",
    "CASE {number} WHEN {number} THEN {same} END",
    "IF({bool}, {same}, {same})",
    "{coalesce}({same}, {same})",
    "NVL2({any}, {same}, {same})",
    "NULLIF({same}, {same})",
    "DECODE({number}, {number}, {same}, {same})",
    "{extreme}({same}, {same}, {same})",
]
TEMPLATES = {
    "int": [
        *("({int} {op} {int})", "MOD({int}, {int})", "DIV({int}, {int})", "({sign} {int})"),
        *("ABS({int})", "ROUND({int}, {places})", "FLOOR({int})", "FLOOR({float})"),
        *("CEIL({float})", "ZEROIFNULL({int})", "NULLIFZERO({int})"),
        *("{cast}({number} AS {integer})", "{cast}(numeral AS {integer})", "CAST({bool} AS INT)"),
        *("CAST({instant} AS BIGINT)", "CAST({date} - {date} AS INT)"),
        *("{length}({text})", "ASCII({text})", "INSTR({text}, part)", "POSITION(part IN {text})"),
        *("LOCATE(part, {text}, {small})", "REGEXP_COUNT({text}, {regex})"),
        *("{of_date}({moment})", "{of_date}(written)", "{of_clock}({moment})"),
        *("{of_clock}(written)", "EXTRACT({field} FROM {moment})", "EXTRACT(MINUTE FROM span)"),
        *("DATEDIFF({moment}, {moment})", "DATEDIFF({unit}, {moment}, {moment})"),
        *("TIMESTAMPDIFF({unit}, {instant}, {instant})", "DATE_DIFF({unit}, {clock}, {moment})"),
        *("UNIX_TIMESTAMP({moment})", "UNIX_TIMESTAMP(written, {format})"),
        *("CARDINALITY({texts})", "ARRAY_SIZE({array})", "ARRAY_POSITION({array}, i8)"),
    ],
    "float": [
        *("({int} / {int})", "({float} / {number})", "({number} / {float})"),
        *("({float} {op} {number})", "({number} {op} {float})", "({sign} {float})", "ABS({float})"),
        *("{maths}({number})", "POWER({number}, {number})", "LOG({number}, {number})"),
        *("ATAN2({number}, {number})", "ROUND({float})", "ROUND({float}, {places})", "PI()", "E()"),
        *("{cast}({number} AS FLOAT)", "CAST({number} AS DOUBLE)", "{cast}(numeral AS DOUBLE)"),
        *("{coalesce}({float}, {number})", "{extreme}({number}, {float})"),
    ],
    "decimal": [
        *("({decimal} {op} {exact})", "({exact} {op} {decimal})", "({decimal} / {exact})"),
        *("({exact} / {decimal})", "({sign} {decimal})", "ABS({decimal})", "ROUND({decimal})"),
        *("ROUND({decimal}, {places})", "FLOOR({decimal})", "CEILING({decimal})"),
        *("{cast}({number} AS DECIMAL(12, 2))", "{cast}({number} AS DECIMAL)"),
        *("{cast}(numeral AS DECIMAL(6, 1))", "{coalesce}({decimal}, {exact})"),
        *("EXTRACT(SECOND FROM {moment})", "DATE_PART('second', span)"),
    ],
    "text": [
        *("({text} || {any})", "CONCAT({any}, {text})", "CONCAT_WS(part, {text}, {text})"),
        *("CAST({any} AS STRING)", "CAST({float} AS STRING)", "CAST({text} AS VARCHAR(2))"),
        *("{case}({text})", "{trim}({text})", "{trim}(part, {text})", "TRIM({side} FROM {text})"),
        *("TRIM({side} part FROM {text})", "SUBSTRING({text}, {small})", "LEFT({text}, {small})"),
        *("SUBSTR({text}, {small}, {small})", "SUBSTRING({text} FROM {small} FOR {small})"),
        *("RIGHT({text}, {small})", "REPEAT({text}, {small})", "{pad}({text}, {small}, part)"),
        *("{pad}({text}, {small})", "REPLACE({text}, part, {text})", "REPLACE({text}, part)"),
        *("SPLIT_PART({text}, part, {small})", "CHR({int})", "REGEXP_SUBSTR({text}, {regex})"),
        *("REGEXP_EXTRACT({text}, {regex}, 0)", r"REGEXP_EXTRACT({text}, '([a-z]+) ?(\\d)?')"),
        *("REGEXP_REPLACE({text}, {regex}, {replacement})", "{texts}[{small}]"),
        *("ELEMENT_AT({texts}, {small})", "ARRAY_JOIN({texts}, part)", "ARRAY_MAX({texts})"),
        "ARRAY_MIN({texts})",
        *("DATE_FORMAT({moment}, {shown})", "TO_CHAR({moment}, {format})", "DAYNAME({moment})"),
        *("MONTHNAME({moment})", "FROM_UNIXTIME(epoch)", "FROM_UNIXTIME(money, {shown})"),
    ],
    "bool": [
        *("({number} {compare} {number})", "({float} {compare} {float})"),
        *("({text} {compare} {text})", "({moment} {compare} {moment})"),
        *("({moment} {compare} {stamp})", "({interval} {compare} {interval})"),
        *("({number} {not} BETWEEN {number} AND {number})", "(ARRAY(f64, n) = ARRAY(g64, n))"),
        *("({number} {not} IN ({number}, {number}))", "({text} IN ('a', {text}, NULL))"),
        *("({number} IS {not} DISTINCT FROM {number})", "EQUAL_NULL({moment}, {moment})"),
        *("({bool} AND {bool})", "({bool} OR {bool})", "(NOT {bool})", "({bool} IS {not} TRUE)"),
        *("({any} IS {not} NULL)", "ISNULL({any})", "ISNAN({number})", "{affix}({text}, part)"),
        *("({text} {not} LIKE {like})", "({text} ILIKE {like})", "(s LIKE 'a#_b' ESCAPE '#')"),
        *("({text} RLIKE {regex})", "REGEXP_LIKE({text}, {regex})", "REGEXP({text}, part)"),
        *("{cast}(numeral AS BOOLEAN)", "CAST({number} AS BOOLEAN)"),
        *("ARRAY_CONTAINS({texts}, part)", "ARRAY_CONTAINS(ARRAY(f64, g64), {float})"),
    ],
    "date": [
        *("({date} {sign} n)", "({date} {sign} INTERVAL 1 WEEK)", "({date} + INTERVAL '1' MONTH)"),
        *("CAST({moment} AS DATE)", "{cast}(written AS DATE)", "TO_DATE(written, {format})"),
        *("TO_DATE({moment})", "DATE(written)", "DATE_ADD({moment}, n)", "LAST_DAY({moment})"),
        *("ADD_MONTHS({moment}, {small})", "TRUNC({moment}, 'MM')", "TRUNC({date}, 'week')"),
    ],
    "instant": [
        *("({instant} {sign} {interval})", "({instant} {sign} INTERVAL '8' MONTH)"),
        *("({date} {sign} span)", "({date} + INTERVAL '24' HOUR)", "CAST({moment} AS TIMESTAMP)"),
        *("{cast}(written AS TIMESTAMP)", "CAST(epoch AS TIMESTAMP)", "TO_TIMESTAMP(epoch)"),
        *("CAST(money AS TIMESTAMP)", "TO_TIMESTAMP(epoch / 7)", "TO_TIMESTAMP(money / 7)"),
        *("TO_TIMESTAMP(written)", "TO_TIMESTAMP(written, {format})", "TO_TIMESTAMP_LTZ({moment})"),
        *("DATE_TRUNC({level}, {moment})", "TIMESTAMPADD({unit}, n, {instant})"),
        *("DATEADD({unit}, {small}, {date})", "{coalesce}({instant}, {moment})"),
    ],
    "clock": [
        *("({clock} {sign} {interval})", "CAST({moment} AS TIMESTAMP_NTZ)"),
        *("{cast}(written AS TIMESTAMP_NTZ)", "TO_TIMESTAMP_NTZ(written, {format})"),
        *("CONVERT_TIMEZONE({zone}, {moment})", "CONVERT_TIMEZONE({zone}, {zone}, {moment})"),
        "DATE_ADD({unit}, n, {clock})",
    ],
    "interval": [
        *("({moment} - {moment})", "({instant} - '2024-01-07')", "({interval} {sign} {interval})"),
        *("({interval} * n)", "(money * {interval})", "({interval} * 2.5e0)", "({interval} / n)"),
        *("({interval} / money)", "({interval} / f32)", "ABS({interval})", "(- {interval})"),
    ],
    "array": ["ARRAY({number}, {number})", "ARRAY_SORT({array})", "CONCAT({array}, {array})"],
    "texts": ["SPLIT({text}, {regex})", "ARRAY_DISTINCT({texts})", "ARRAY_SORT({texts})"],
}
for _kind in _KINDS["any"]:
    TEMPLATES[_kind] += _OF_ANY_KIND


def table(rng):
    """Each column has all of its values and a NULL, in an order of its own."""
    columns = {}
    for name, (type, values) in _VALUES.items():
        repeated = ([None, *values] * ROWS)[:ROWS]
        columns[name] = pa.array(rng.sample(repeated, ROWS), type)
    return pa.table(columns)


def expression(rng, kind, depth):
    kind = rng.choice(_KINDS.get(kind, [kind]))
    if depth == 0:
        return rng.choice(_LEAVES[kind])
    return fill(rng, rng.choice(TEMPLATES[kind]), kind, depth - 1)


def fill(rng, template, kind, depth):
    def field(match):
        if match[1] in _CHOICES:
            return rng.choice(_CHOICES[match[1]].split(" | "))
        return expression(rng, kind if match[1] == "same" else match[1], rng.randint(0, depth))

    return re.sub(r"\{(\w+)\}", field, template)


def every_template(rng, depth):
    return [fill(rng, one, kind, depth) for kind, many in TEMPLATES.items() for one in many]
