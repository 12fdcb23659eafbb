# Install as /etc/spamd-filter/spamd.yaml. Every key has a default; docs/config.md lists them all.
# Relative paths start at this file's folder. The daemon picks up changes as you save them.

state_dir: /var/lib/spamd-filter # Samples, model versions, history and quarantine.
rules: [rules.yaml, rules.d]     # Added to the built-in rules.

# own_domains: [example.org] # The domains that you receive mail for.

thresholds:
  tag: 5       # Delivered with X-Spam-Flag: YES.
  reject: 15   # Refused while the sender is still connected. `off` never refuses.

# For the first days: verdicts are logged, and all mail is delivered as good.
dry_run: false

proxy:
  listen: 127.0.0.1:10025
  relay: 127.0.0.1:10026 # Or lmtp:HOST:PORT, unix:PATH, maildir:PATH.
  mode: before-queue     # With Postfix's content_filter, use after-queue.

# Each of these is on once it has an address.
# milter: {listen: 127.0.0.1:11332}
# spamc: {listen: 127.0.0.1:7830}
# console: {listen: 127.0.0.1:8025}
