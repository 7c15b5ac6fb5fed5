"""Registers the hooks with each assistant, takes them out again, and checks that they work."""
