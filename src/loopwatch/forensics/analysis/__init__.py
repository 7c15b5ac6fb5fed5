"""Analyses one session: its loops, and how much it repeats itself."""
