"""Qwen Code, whose logs can be read."""
