"""A Hive metastore as a source."""
