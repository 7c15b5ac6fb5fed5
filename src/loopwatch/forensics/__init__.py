"""Explains past sessions: reads their logs, and runs them through the engine that the hooks use.

`discovery` and `rows` find files and parse them. `reading` turns them into sessions of records, `analysis` turns one
session into a report, with `costs`, and `scanning` does so for many. `diagnosis`, `page` and `sharing` build on those.
"""
