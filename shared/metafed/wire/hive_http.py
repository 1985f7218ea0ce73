"""Thrift over HTTP as Hive 4 defines it: one unframed binary message in a POST, and one in the reply."""

CONTENT_TYPE = "application/x-thrift"
USER_HEADER = "x-actor-username"  # takes the place of `set_ugi`, and is believed no more than that
