"""Measurements of speed and strength: `bench`, the check of a GPU, stand-in devices, and the table against Rapfi."""
