"""Tables and partitions, made in Glue the way a crawler or Athena leaves them."""

_TEXT = ("org.apache.hadoop.mapred.TextInputFormat", "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat")
_PARQUET, _ORC = "org.apache.hadoop.hive.ql.io.parquet", "org.apache.hadoop.hive.ql.io.orc"
# Input format, output format, SerDe and the SerDe's parameters.
FORMATS = {
    "csv": (*_TEXT, "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", {"field.delim": "|"}),
    "quoted_csv": (*_TEXT, "org.apache.hadoop.hive.serde2.OpenCSVSerde", {"separatorChar": ";", "quoteChar": "'"}),
    "json": (*_TEXT, "org.apache.hive.hcatalog.data.JsonSerDe", {}),
    "parquet": (
        f"{_PARQUET}.MapredParquetInputFormat",
        f"{_PARQUET}.MapredParquetOutputFormat",
        f"{_PARQUET}.serde.ParquetHiveSerDe",
        {},
    ),
    "orc": (f"{_ORC}.OrcInputFormat", f"{_ORC}.OrcOutputFormat", f"{_ORC}.OrcSerde", {}),
}


def columns_for(types):
    return [{"Name": name, "Type": hive_type} for name, hive_type in dict(types).items()]


def descriptor(location, form="csv", columns=(("id", "int"), ("name", "string"))):
    input_format, output_format, serde, parameters = FORMATS[form]
    return {
        "Columns": columns_for(columns),
        "Location": location,
        "InputFormat": input_format,
        "OutputFormat": output_format,
        "SerdeInfo": {"SerializationLibrary": serde, "Parameters": parameters},
    }


def add_table(glue, database, name, keys=(), rows=(), storage=None, **fields):
    """`rows` are the values of its partitions, each of which lies in a folder named by them."""
    storage = storage or descriptor(f"s3://bucket/{name}")
    table = {"TableType": "EXTERNAL_TABLE", "StorageDescriptor": storage, "PartitionKeys": columns_for(keys)}
    glue.client.create_table(DatabaseName=database, TableInput={"Name": name, **table, **fields})
    partitions = [
        {"Values": list(values), "StorageDescriptor": storage | {"Location": "/".join([storage["Location"], *values])}}
        for values in rows
    ]
    for start in range(0, len(partitions), 100):
        batch = partitions[start : start + 100]
        glue.client.batch_create_partition(DatabaseName=database, TableName=name, PartitionInputList=batch)
