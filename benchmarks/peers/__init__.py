"""What metafed is compared with, and the stand-in source that they all relay."""
