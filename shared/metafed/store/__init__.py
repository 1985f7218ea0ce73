"""Durable state: one document interface and its back ends."""
