"""The Hive Metastore endpoint."""
