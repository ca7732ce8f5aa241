"""Read and check `study.toml`."""
