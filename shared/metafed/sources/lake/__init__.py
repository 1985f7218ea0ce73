"""A lake as a source: its zones are databases, and the entities that engines read correctly are tables."""
