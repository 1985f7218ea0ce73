"""The BigQuery endpoint: datasets and tables to read, and federated datasets to link."""
