"""Loop contracts: their format, their checks and their enforcement. Hooks import this, so it imports nothing."""
