"""Turns the files under one prefix into entities."""
