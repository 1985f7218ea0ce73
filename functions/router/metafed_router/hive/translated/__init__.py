"""The Hive endpoint for sources that are not metastores, through the neutral model."""
