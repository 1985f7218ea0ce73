"""Codecs that endpoints and sources both use. No I/O."""
