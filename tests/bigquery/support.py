"""Tables as AWS's tools write them into Glue, and ways to call metafed."""

import http.client
import json
import subprocess
import sys

from tests.testbed.glue import ACCOUNT, REGION
from tests.testbed.process import LOOPBACK

IO = "org.apache.hadoop.hive.ql.io."
TEXT = ("org.apache.hadoop.mapred.TextInputFormat", IO + "HiveIgnoreKeyTextOutputFormat")
CLASSES = {
    "lazy": (*TEXT, "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"),
    "open_csv": (*TEXT, "org.apache.hadoop.hive.serde2.OpenCSVSerde"),
    "json": (*TEXT, "org.apache.hive.hcatalog.data.JsonSerDe"),
    "openx": (*TEXT, "org.openx.data.jsonserde.JsonSerDe"),
    "orc": (IO + "orc.OrcInputFormat", IO + "orc.OrcOutputFormat", IO + "orc.OrcSerde"),
    "parquet": (
        IO + "parquet.MapredParquetInputFormat",
        IO + "parquet.MapredParquetOutputFormat",
        IO + "parquet.serde.ParquetHiveSerDe",
    ),
    "avro": (
        IO + "avro.AvroContainerInputFormat",
        IO + "avro.AvroContainerOutputFormat",
        "org.apache.hadoop.hive.serde2.avro.AvroSerDe",
    ),
}
LOCATION = f"aws-{REGION}"
CONNECTION = f"acme.{LOCATION}.to_aws"


def external_source(database):
    return f"aws-glue://arn:aws:glue:{REGION}:{ACCOUNT}:database/{database}"


def descriptor(kind, location, columns=(("id", "int"), ("name", "string")), serde=(), parameters=()):
    input_format, output_format, library = CLASSES[kind]
    return {
        "Columns": [{"Name": name, "Type": hive_type} for name, hive_type in columns],
        "Location": location,
        "InputFormat": input_format,
        "OutputFormat": output_format,
        "SerdeInfo": {"SerializationLibrary": library, "Parameters": dict(serde)},
        "Parameters": dict(parameters),
    }


def call(server, method, path, body=None, token=None):
    """The status and the JSON body."""
    connection = http.client.HTTPConnection(LOOPBACK, server.http_port, timeout=30)
    try:
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request(method, path, content, {"Authorization": f"Bearer {token}"} if token else {})
        response = connection.getresponse()
        return response.status, json.loads(response.read() or "null")
    finally:
        connection.close()


def run(server, command, *arguments):
    words = [sys.executable, "-m", "metafed_cli", command, "--url", server.url, *arguments]
    return subprocess.run(words, capture_output=True, text=True, timeout=60)
