"""Publishes a zone's tables to other catalogs. It changes only the tables that it created, and never any data."""
