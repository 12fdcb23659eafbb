"""Reads a message's bytes as a mail client would show them. No input makes it raise; limits become defects."""
