"""The Hive endpoint over gRPC."""
