"""Turns logs and traces into sessions, each a stream of records."""
