"""What each file format says about its own schema."""
