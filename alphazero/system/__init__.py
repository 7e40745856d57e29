"""What any program needs of its machine: storage, hardware, signals and text."""
