"""Where Hive's `hive_metastore.proto` departs from what its Thrift specs would suggest.

The rule is: a call per method, a message per struct, and fields in snake case, numbered in the order of their ids.
A field is keyed as `Struct.field`, or as `field` where that holds in every struct; both by their Thrift names.
"""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


# Beside these, fb303's methods and all of `hive_additions.METHODS`.
WITHOUT_A_CALL = _names(
    """add_partitions alter_partitions alter_partitions_with_environment_context alter_table alter_table_with_cascade
    alter_table_with_environment_context create_table create_table_with_constraints
    create_table_with_environment_context drop_database get_database get_fields get_fields_with_environment_context
    get_materialized_views_for_rewriting get_open_txns get_partition get_partition_names get_partition_names_ps
    get_partitions get_partitions_by_names get_partitions_ps get_partitions_ps_with_auth get_schema
    get_schema_with_environment_context get_table get_table_objects_by_name get_token grant_privileges grant_role
    rename_partition revoke_privileges revoke_role truncate_table update_partition_column_statistics
    update_table_column_statistics"""
)
CALL_NAMES = {"truncate_table_req": "TruncateTable"}
WORDS = _pairs(
    """dataconnector=DataConnector dataconnectors=DataConnectors ischema=ISchema ps=PS pspec=PSpec
    resourceplan=ResourcePlan"""
)

# A method's only argument, if a struct, is the request. It is named after the call for `_req` methods and for these.
REQUEST_NAMED_AFTER_CALL = _names(
    """add_dynamic_partitions add_write_notification_log add_write_notification_log_in_batch compact compact2
    drop_stored_procedure find_next_compact2 find_package fire_listener_event get_aggr_stats_for get_all_packages
    get_all_stored_procedures get_all_table_constraints get_check_constraints get_default_constraints get_foreign_keys
    get_max_allocated_table_write_id get_next_notification get_not_null_constraints get_notification_events_count
    get_partition_values get_partitions_by_expr get_partitions_spec_by_expr get_partitions_with_specs get_primary_keys
    get_schemas_by_cols get_stored_procedure get_unique_constraints grant_revoke_privileges open_txns
    remove_compaction_metrics_data repl_tbl_writeid_state seed_write_id set_aggr_stats_for
    update_transaction_statistics"""
)
FIRST_ARGUMENT_IS_REQUEST = _names("update_compactor_state")
# A returned struct is the response. It is named after the call if it is a `...Result`, or a `...Response` to a
# request that is named so. These do the opposite.
RESPONSE_NAMED_OTHERWISE = _names("check_lock get_current_notificationEventId get_schemas_by_cols open_txns")
RETURNED_STRUCT_IS_A_FIELD = _names("add_partition_with_environment_context")

STRUCT_NAMES = _pairs(
    """CreateTableRequest=CreateTableReqRequest GrantRevokePrivilegeRequest=GrantRevokePrivilegesRequest
    ReplicationMetricList=ReplicationMetricsList WriteNotificationLogRequest=AddWriteNotificationLogRequest
    WMGetTriggersForResourePlanRequest=WMGetTriggersForResourcePlanRequest
    WMGetTriggersForResourePlanResponse=WMGetTriggersForResourcePlanResponse"""
)
MISSPELLED_MESSAGES = _pairs(
    """GetForeignKeysResponse=GetForeignkeysResponse GetNotificationEventsCountRequest=GetNotficationEventsCountRequest
    GetNotificationEventsCountResponse=GetNotficationEventsCountResponse"""
)

# Beside these, all of `hive_additions.FIELDS`, except in the structs that follow.
NOT_CARRIED = _names("Table.owner SerDeInfo.deserializerClass ReplTblWriteIdStateRequest.tableName")
CARRY_THEIR_ADDITIONS = _names(
    """AbortTxnRequest AbortTxnsRequest DateColumnStatsData DecimalColumnStatsData DoubleColumnStatsData
    FireEventRequest FireEventRequestData LongColumnStatsData TimestampColumnStatsData drop_dataconnector_args"""
)

FIELD_NAMES = _pairs(
    """AlterTableRequest.environmentContext=evironment_context
    TruncateTableRequest.environmentContext=evironment_context StorageDescriptor.sortCols=sor_cols
    StringColumnStatsData.numDVs=nu_mdvs GetLatestCommittedCompactionInfoRequest.partitionnames=partionnames
    TxnInfo.id=info DropConstraintRequest.constraintname=constraint_name hightestTxnId=highest_txn_id
    validWriteIdlist=valid_write_id_list errorCode=errorCode tblParams=tblParams resourceUris=resource_urises
    nosuch=nosuches insertCount=inserted_count
    get_databases_result.success=string_lists get_all_databases_result.success=string_lists
    PartitionsSpecByExprResult.partitionsSpec=partition_specs GetPartitionsResponse.partitionSpec=partition_specs"""
)
# A list whose name does not end in "s" is given one, but for these.
SINGULAR_LISTS = _names("batchPartitionValsForRefresh metadata")
FIELD_NUMBERS = {"BooleanColumnStatsData.bitVectors": 5, "Decimal.scale": 1, "Decimal.unscaled": 2}
NUMBERED_AS_IN_THRIFT = _names("AlterISchemaRequest ScheduledQuery WMNullableResourcePlan")
NUMBER_AS_TEXT = _names("set_hadoop_jobid_args.cq_id")
MARKED_OPTIONAL = _names("errorCode")
UNIONS = _pairs(
    "ColumnStatisticsData=colStatsData FireEventRequestData=fireEventRequestData RequestPartsSpec=reqPartsSpec"
)
# A list has a message around it where protobuf allows no list (in a list, a map or a union), and here.
WRAPPED_LISTS = _names("FileMetadata.data")
WRAPPER_FIELDS = {"DropPartitionsExprList": "exprs_lists"}

# Thrift's specs show an enum as a plain number.
ENUM_FIELDS = {
    "ClientCapability": "ClientCapabilities.values",
    "CompactionMetricsMetricType": "CompactionMetricsDataStruct.type CompactionMetricsDataRequest.type",
    "CompactionType": "CompactionRequest.type ShowCompactResponseElement.type CompactionInfoStruct.type",
    "DatabaseType": "Database.type",
    "DataOperationType": "operationType",
    "FileMetadataExprType": "GetFileMetadataByExprRequest.type PutFileMetadataRequest.type",
    "FunctionType": "functionType",
    "GrantRevokeType": "requestType",
    "HiveObjectType": "objectType",
    "LockLevel": "LockComponent.level",
    "LockState": "LockResponse.state ShowLocksResponseElement.state",
    "LockType": "LockComponent.type ShowLocksResponseElement.type",
    "PartitionEventType": "markPartitionForEvent_args.eventType isPartitionMarkedForEvent_args.eventType",
    "PartitionFilterMode": "filterMode",
    "PrincipalType": "ownerType principalType principal_type grantorType grantorPrincipalType",
    "QueryState": "ScheduledQueryProgressInfo.state",
    "ResourceType": "resourceType",
    "ScheduledQueryMaintenanceRequestType": "ScheduledQueryMaintenanceRequest.type",
    "SchemaCompatibility": "compatibility",
    "SchemaType": "schemaType",
    "SchemaValidation": "validationLevel",
    "SchemaVersionState": "SetSchemaVersionStateRequest.state SchemaVersion.state",
    "SerdeType": "serdeType",
    "TxnState": "TxnInfo.state",
    "TxnType": "txn_type excludeTxnTypes",
    "WMResourcePlanStatus": "WMResourcePlan.status WMNullableResourcePlan.status",
}
ENUMS_COUNTED_FROM_ONE = _names("CompactionMetricsMetricType PartitionFilterMode")  # and from zero in Thrift
ENUMS_WITH_A_REAL_ZERO = _names("QueryState TxnType")
ENUMS_WITHOUT_UNDERSCORES = _names(
    "DataOperationType FileMetadataExprType LockState LockType QueryState SchemaVersionState TxnType"
)
ENUM_VALUES = {"CompactionType": {3: "REBALANCE", 4: "ABORT_TXN_CLEANUP"}, "QueryState": {0: "INITED_UNSPECIFIED"}}

# Protobuf cannot tell zero or empty from unset. A text, an enum, and a number with a default are then taken as unset.
# So are these, for which a metastore makes a difference, unless Thrift requires them.
UNSET_WHEN_EMPTY = _names(
    """accessType id lastCompactionId limit lockid maxEvents queryParallelism toEventId txnId txn_id txnid writeId
    nextExecution partNames partitionList partitionOrder partitionVal partitionVals partitionnames
    processorCapabilities properties replSrcTxnIds requiredReadCapabilities requiredWriteCapabilities
    srcTxnToWriteIdList subDirectoryList filesAddedChecksum tblNames txnIds writeEventInfos primaryKeys foreignKeys
    uniqueConstraints notNullConstraints defaultConstraints checkConstraints batchPartitionValsForRefresh tblParams
    eventTypeSkipList"""
)
