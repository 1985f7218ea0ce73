"""The neutral model, which each source and each endpoint converts to or from once. No I/O."""
