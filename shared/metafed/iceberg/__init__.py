"""Iceberg table metadata, and the Iceberg tables of a source that is not an Iceberg catalog."""
