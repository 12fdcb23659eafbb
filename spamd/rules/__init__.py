"""Rules and sender lists: their YAML, and matching them against a message."""
