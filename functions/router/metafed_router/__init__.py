"""Routing lookups and the catalog endpoints."""
