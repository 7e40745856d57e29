"""All code that reads an older stored format: one module for each kind of stored data."""
