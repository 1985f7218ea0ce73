"""metafed over two real metastores, each behind a proxy that records calls and can fail."""

import contextlib
import itertools
import json
import os
import urllib.error
import urllib.request

from tests.testbed.faulty_proxy import FaultyProxy
from tests.testbed.hive_client import hive_client, make_database, make_partition, make_table
from tests.testbed.server import Metafed, hive_federation

_numbers = itertools.count()


def unique(stem="db"):
    """A database name that no other test uses, since the metastores last for the whole run."""
    return f"{stem}_{os.getpid()}_{next(_numbers)}"


def seed(client, database, *tables, description=None):
    client.create_database(make_database(database, description))
    for table in tables:
        client.create_table(make_table(database, table))
    return database


def bulky_partitions(table):
    """400 kB in twenty partitions: enough to be streamed, and quick to add."""
    partitions = [make_partition(table, [str(number)]) for number in range(20)]
    for partition in partitions:
        partition.parameters = {f"key{number}": "v" * 3900 for number in range(5)}
    return partitions


class Federated(contextlib.ExitStack):
    """`client` goes through metafed; `first` and `second` go straight to the metastores."""

    def __init__(self, metastores, directory, first=None, second=None, grants=None, env=None, before_start=None):
        super().__init__()
        self.metastores = metastores
        self.proxies = [self.enter_context(FaultyProxy(metastore.port)) for metastore in metastores]
        self.first_proxy, self.second_proxy = self.proxies
        self.first, self.second = (self.enter_context(hive_client(metastore.port)) for metastore in metastores)
        config = hive_federation(first=self.first_proxy.uri, second=self.second_proxy.uri)
        federation = config["federations"]["main"]
        for source, settings in zip(federation["sources"], (first, second), strict=True):
            source.update(settings or {})
        if grants:
            federation["grants"] = grants
        if before_start:
            before_start(self)
        self.server = self.enter_context(Metafed(config, directory, env=env))
        self.client = self.connect()
        if not (env or before_start):
            self.client.get_all_databases()  # so that the listings made at start do not race with a test's own seeding

    def connect(self, **options):
        return self.enter_context(hive_client(self.server.thrift_port, **options))

    def restart(self):
        self.server.restart()
        self.client = self.connect()

    def get(self, path):
        """The status and the JSON body."""
        try:
            with urllib.request.urlopen(self.server.url + path, timeout=30) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as error:
            with error:
                return error.code, json.load(error)
