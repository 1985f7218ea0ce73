"""BigQuery's forms of tables and of federated datasets."""
