"""The guard for agent frameworks. Each public module needs the extra of its name, and none is imported from here."""
