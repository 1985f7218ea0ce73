"""Runs the scans of lakes: in pieces that can be repeated, whose state is in the store."""
