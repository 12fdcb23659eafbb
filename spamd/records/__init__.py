"""What the daemon keeps of the mail that passes: history, quarantine, kept messages and counters."""
