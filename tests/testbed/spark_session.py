"""The child of `tests.testbed.spark.Spark`: takes its settings, then one statement at a time, from a pipe."""

import sys
from multiprocessing.connection import Connection

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession


def serve(pipe: Connection) -> None:
    session = SparkSession.builder.config(map=pipe.recv()).enableHiveSupport().getOrCreate()
    pipe.send("ready")
    while True:
        try:
            statement = pipe.recv()
        except EOFError:
            return
        try:
            pipe.send(([tuple(row) for row in session.sql(statement).collect()], None))
        except (PySparkException, Py4JError) as error:
            pipe.send((None, without_stack_frames(str(error))))


def without_stack_frames(message: str) -> str:
    return "\n".join(line for line in message.splitlines() if not line.startswith(("\tat ", "\t... ")))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
