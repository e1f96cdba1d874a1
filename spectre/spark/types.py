"""Between Spark's types and Arrow's."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import DataType, StructField, StructType

from spectre.engine.arrow import cast_table
from spectre.engine.compiled import Compiled
from spectre.engine.rules.compiled import CompiledRules
from spectre.errors import DataError
from spectre.files.queries import Queries
from spectre.files.values.zones import FieldPath, in_zone
from spectre.language.plan import Plan
from spectre.older import unviewed
from spectre.query import Query, compile, compiled_of
from spectre.rules.rule_set import RuleSet, compiled_rules_of
from spectre.spark.job import Job
from spectre.spark.tables import mapped
from spectre.spark.versions import arrow_type

_CAST = "cast it to another type first"
_WIDER = {
    pa.uint8(): pa.int16(), pa.uint16(): pa.int32(), pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0), pa.float16(): pa.float32(), pa.date64(): pa.date32(),
    pa.large_string(): pa.string(), pa.large_binary(): pa.binary(),
}  # fmt: skip
# Java's ZoneId.SHORT_IDS, but for EST, MST and HST, which the time zone database has too.
_ZONES = {
    "ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo", "AST": "America/Anchorage", "BET": "America/Sao_Paulo",
    "BST": "Asia/Dhaka", "CAT": "Africa/Harare", "CNT": "America/St_Johns",
    "CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa",
    "ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland",
    "PLT": "Asia/Karachi", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
    "Z": "UTC", "UT": "UTC", "Etc/UTC": "UTC",
}  # fmt: skip


def on_session(spark: SparkSession, query: Query | str) -> Query:
    """The query, with the session's time zone as the one between clocks and instants."""
    checked = compiled_of(query if isinstance(query, Query) else compile(query)).checked
    return Query(replace(checked, session_zone=_session_zone(spark)))


def queries_on_session(spark: SparkSession, queries: Query | str | RuleSet) -> Queries:
    """As `on_session`, for a query or for rules."""
    if not isinstance(queries, RuleSet):
        return compiled_of(on_session(spark, queries))
    given, zone = compiled_rules_of(queries), _session_zone(spark)
    checked = {name: replace(rule.checked, session_zone=zone) for name, rule in given.rules.items()}
    return CompiledRules({name: Compiled(each) for name, each in checked.items()}, given.shared)


def arrow_schema(frame: DataFrame) -> pa.Schema:
    """Timestamps are in the session's time zone. A column that Arrow cannot carry is all NULL."""
    zone = _session_zone(frame.sparkSession)
    return pa.schema((field.name, _arrow_type(field, zone) or pa.null()) for field in frame.schema)


def in_session_zone(
    spark: SparkSession, schema: pa.Schema, instants: Collection[FieldPath]
) -> pa.Schema:
    """As Spark sees the timestamps of a file. `instants` have a zone, though none is stored."""
    zone = _session_zone(spark)
    return pa.schema(in_zone(field, zone, instants) for field in schema)


def check_carried(schema: StructType, columns: Collection[str]) -> None:
    for field in schema:
        if field.name in columns and _arrow_type(field, "UTC") is None:
            message = f"Spark cannot hand {field.dataType.simpleString()} to Python; {_CAST}"
            raise DataError(message, column=field.name)


def output_of(job: Job, source: StructType | None = None) -> StructType:
    if job.is_one_query:
        return spark_schema(job.engine.plan, source)
    return StructType([StructField(x.name, from_arrow_type(x.type)) for x in job.output_schema])


def spark_schema(plan: Plan, source: StructType | None = None) -> StructType:
    """Of the output. A column that comes straight from a DataFrame keeps its very type."""
    fields = []
    for output in (plan.result or plan).outputs:
        origin = None if plan.result else output.source
        if source and origin and origin.columns == {origin.name} and origin.type == output.type:
            fields.append(StructField(output.name, source[origin.name].dataType))
            continue
        fields.append(StructField(output.name, spark_type_of(output.type, output.name)))
    return StructType(fields)


def spark_type_of(arrow: pa.DataType, column: str) -> DataType:
    try:
        return from_arrow_type(_spark_layout(arrow), prefer_timestamp_ntz=True)
    except PySparkException:
        raise DataError(f"Spark has no type for {arrow}; {_CAST}", column=column) from None


def for_spark(matches: pa.Table) -> pa.Table:
    """In the types of `spark_schema`. It never rounds."""
    columns = []
    for name in matches.column_names:
        column = matches.select([name])
        try:
            columns.append(
                cast_table(column, pa.schema([(name, _spark_layout(column[0].type))]))[0]
            )
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            advice = "Spark keeps microseconds, so round it" if "lose data" in str(error) else _CAST
            message = f"this output does not fit a type of Spark ({error}); {advice}"
            raise DataError(message, column=name) from None
    return pa.table(columns, names=matches.column_names)


def _spark_layout(arrow: pa.DataType) -> pa.DataType:
    def leaf(arrow: pa.DataType) -> pa.DataType:
        test = pa.types
        if isinstance(arrow, pa.BaseExtensionType):
            return _spark_layout(arrow.storage_type)
        if test.is_large_list(arrow) or test.is_fixed_size_list(arrow):
            return pa.list_(_spark_layout(arrow.value_type))
        if test.is_timestamp(arrow):
            return pa.timestamp("us", arrow.tz and "UTC")
        if test.is_duration(arrow):
            return pa.duration("us")
        if test.is_time(arrow):
            return pa.time64("ns")
        if test.is_decimal(arrow):
            return pa.decimal128(min(arrow.precision, 38), arrow.scale)
        return (
            pa.binary() if test.is_fixed_size_binary(arrow) else _WIDER.get(arrow, unviewed(arrow))
        )

    return mapped(arrow, leaf)


def _arrow_type(field: StructField, zone: str) -> pa.DataType | None:
    try:
        return arrow_type(field.dataType, zone)
    except PySparkException:
        return None


def _session_zone(spark: SparkSession) -> str:
    zone = str(spark.conf.get("spark.sql.session.timeZone"))
    if found := re.fullmatch(r"(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?(\d\d?))?(?::?00)?", zone):
        return f"{found[1]}{found[2]:0>2}:{found[3] or '':0>2}"
    return _ZONES.get(zone, zone)
