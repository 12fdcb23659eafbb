"""Next hops (SMTP, LMTP and Maildir), and the SMTP codecs that the proxy shares with them."""
