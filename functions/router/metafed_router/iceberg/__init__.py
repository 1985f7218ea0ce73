"""The Iceberg REST endpoint."""
