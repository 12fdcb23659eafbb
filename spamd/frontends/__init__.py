"""Front doors: each speaks one protocol, knows nothing about spam, and asks a `Service` for verdicts."""
