"""The milter: the mail server shows us each message, and we answer with header edits and a decision."""
