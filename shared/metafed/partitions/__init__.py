"""Partition names and filters, for every source that is not a metastore. No I/O."""
