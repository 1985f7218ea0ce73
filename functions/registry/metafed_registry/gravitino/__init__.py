"""Gravitino's catalog API over the registry: a metalake is a federation, and a catalog a source."""
