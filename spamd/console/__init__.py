"""The web console, the HTTP API, metrics and the health check. They run in a process of their own."""
