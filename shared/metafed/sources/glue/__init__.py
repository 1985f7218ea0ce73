"""AWS Glue's Data Catalog as a source."""
