"""The configuration model and its file format."""
