"""Scheduled work that keeps the indexes current."""
