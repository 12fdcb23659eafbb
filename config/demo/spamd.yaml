# The settings of `make run`. Edit them, or rules.yaml, while it runs: the daemon reloads by itself.
state_dir: ../../.demo/state
dns: {enabled: false}
proxy:
  listen: 127.0.0.1:10025
  relay: maildir:../../.demo/Maildir
