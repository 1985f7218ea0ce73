"""Hive's gRPC service has only the `_req` form of many calls that engines make in an older one. No I/O."""

from typing import Any

from metafed.wire import thrift
from metafed.wire.hive_api import hive_struct
from metafed.wire.protobuf.schema import Rpc
from metafed.wire.thrift import Record, fields_of

_TABLE = "dbName tblName"
_ALTERED = "dbName tableName"
_CONSTRAINTS = "primaryKeys foreignKeys uniqueConstraints notNullConstraints defaultConstraints checkConstraints"

# method -> its `_req` form, and the fields of that request which its arguments become, in order
NEWER_FORMS = {
    "get_database": ("get_database_req", "name"),
    "drop_database": ("drop_database_req", "name deleteData cascade"),
    "create_table": ("create_table_req", "table"),
    "create_table_with_environment_context": ("create_table_req", "table envContext"),
    "create_table_with_constraints": ("create_table_req", f"table {_CONSTRAINTS}"),
    "alter_table": ("alter_table_req", f"{_ALTERED} table"),
    "alter_table_with_cascade": ("alter_table_req", f"{_ALTERED} table environmentContext"),
    "alter_table_with_environment_context": ("alter_table_req", f"{_ALTERED} table environmentContext"),
    "truncate_table": ("truncate_table_req", f"{_ALTERED} partNames"),
    "get_fields": ("get_fields_req", _TABLE),
    "get_fields_with_environment_context": ("get_fields_req", f"{_TABLE} envContext"),
    "get_schema": ("get_schema_req", _TABLE),
    "get_schema_with_environment_context": ("get_schema_req", f"{_TABLE} envContext"),
    "add_partitions": ("add_partitions_req", "parts"),
    "get_partition": ("get_partition_req", f"{_TABLE} partVals"),
    "get_partitions": ("get_partitions_req", f"{_TABLE} maxParts"),
    "get_partitions_by_names": ("get_partitions_by_names_req", "db_name tbl_name names"),
    "get_partitions_ps": ("get_partitions_ps_with_auth_req", f"{_TABLE} partVals maxParts"),
    "get_partitions_ps_with_auth": (
        "get_partitions_ps_with_auth_req",
        f"{_TABLE} partVals maxParts userName groupNames",
    ),
    "get_partition_names": ("get_partition_names_ps_req", f"{_TABLE} maxParts"),
    "get_partition_names_ps": ("get_partition_names_ps_req", f"{_TABLE} partValues maxParts"),
    "alter_partitions": ("alter_partitions_req", f"{_ALTERED} partitions"),
    "alter_partitions_with_environment_context": ("alter_partitions_req", f"{_ALTERED} partitions environmentContext"),
    "rename_partition": ("rename_partition_req", f"{_ALTERED} partVals newPart"),
    "update_table_column_statistics": ("update_table_column_statistics_req", "colStats"),
    "update_partition_column_statistics": ("update_partition_column_statistics_req", "colStats"),
    "get_open_txns": ("get_open_txns_req", ""),
}


def newer_request(method: str, arguments: Record, rpc: Rpc) -> Any:
    values = (getattr(arguments, field[2]) for field in fields_of(type(arguments)))
    request = rpc.request(**dict(zip(NEWER_FORMS[method][1].split(), values, strict=True)))
    if method == "alter_table_with_cascade":
        cascading = hive_struct("EnvironmentContext")(properties={"CASCADE": "true"})
        request.environmentContext = cascading if request.environmentContext else None
    elif method == "get_partition_names":
        request.partValues = [""]  # any value of the first key
    elif method == "add_partitions" and request.parts:  # Hive takes those of only one table at a time
        request.dbName, request.tblName = request.parts[0].dbName, request.parts[0].tableName
    elif method.endswith("_column_statistics") and request.colStats:
        request.colStats, request.engine = [request.colStats], request.colStats.engine or "hive"
    return request


def older_result(method: str, newer_result: Any) -> Record:
    result = hive_struct(f"{method}_result")
    returned = next((field for field in fields_of(result) if field[0] == 0), None)
    if returned is None:
        return result()
    response = newer_result.success
    if returned[1] == thrift.STRUCT and isinstance(response, returned[3][0]):
        return result(success=response)
    value = getattr(response, fields_of(type(response))[0][2])
    if method == "get_partition_names":  # Hive sorts them in that call alone
        value = sorted(value)
    return result(success=len(value) if method == "add_partitions" else value)
