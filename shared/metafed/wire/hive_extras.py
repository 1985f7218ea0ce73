"""Hive's structs for column statistics and functions, from the neutral model."""

import datetime
import decimal
from typing import Any

from metafed.model.extras import Bound, ColumnStatistics, Function
from metafed.wire.hive_api import hive_struct
from metafed.wire.hive_model import USER

_JAVA = 1
_RESOURCE_TYPES = {"JAR": 1, "FILE": 2, "ARCHIVE": 3}
_EPOCH = datetime.date(1970, 1, 1)


def function_to_hive(function: Function, database: str) -> Any:
    resource = hive_struct("ResourceUri")
    return hive_struct("Function")(
        functionName=function.name,
        dbName=database,
        className=function.class_name,
        ownerName=function.owner,
        ownerType=USER,
        createTime=function.created_at or 0,
        functionType=_JAVA,
        resourceUris=[resource(resourceType=_RESOURCE_TYPES[kind], uri=uri) for kind, uri in function.resources],
    )


def statistics_to_hive(statistics: ColumnStatistics) -> Any:
    """Each kind's struct encodes the fields that it has, and passes over the others."""
    data = hive_struct(f"{statistics.kind.title()}ColumnStatsData")(
        numNulls=statistics.nulls,
        numDVs=statistics.distinct,
        lowValue=_bound(statistics.low),
        highValue=_bound(statistics.high),
        maxColLen=statistics.max_length,
        avgColLen=statistics.average_length,
        numTrues=statistics.trues,
        numFalses=statistics.falses,
    )
    one_kind = hive_struct("ColumnStatisticsData")(**{f"{statistics.kind}Stats": data})
    return hive_struct("ColumnStatisticsObj")(
        colName=statistics.column, colType=statistics.column_type, statsData=one_kind
    )


def _bound(value: Bound | None) -> Any:
    if isinstance(value, datetime.date):
        return hive_struct("Date")(daysSinceEpoch=(value - _EPOCH).days)
    if isinstance(value, decimal.Decimal):
        sign, digits, exponent = value.as_tuple()
        unscaled = int(decimal.Decimal((sign, digits, 0)))
        return hive_struct("Decimal")(
            unscaled=unscaled.to_bytes(unscaled.bit_length() // 8 + 1, signed=True), scale=-int(exponent)
        )
    return value
