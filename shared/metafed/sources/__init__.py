"""The catalogs behind a federation, one module per kind."""
