"""Analyses many sessions, and sums them up."""
