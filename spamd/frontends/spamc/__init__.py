"""SpamAssassin's protocol, for spamc and Exim. The client keeps the message and delivers it itself."""
