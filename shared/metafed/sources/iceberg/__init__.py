"""A remote Iceberg REST catalog as a source."""
