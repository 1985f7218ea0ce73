"""Hive's gRPC service, and the one conversion between its messages and Thrift's."""
