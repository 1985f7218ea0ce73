"""Dataplex's REST API: lakes, zones, assets, actions, entities and partitions."""
