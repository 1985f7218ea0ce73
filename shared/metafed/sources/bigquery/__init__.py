"""A BigQuery project as a source."""
