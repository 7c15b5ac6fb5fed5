"""The hook process, its store and its settings."""
