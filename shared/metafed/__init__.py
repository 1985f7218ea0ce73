"""What two or more of metafed's functions need."""
