"""Reports on runs, ablations and tuning."""
