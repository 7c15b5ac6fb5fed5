"""What is kept on disk: folders, the store, history, faults and settings."""
