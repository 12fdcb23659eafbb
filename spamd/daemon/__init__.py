"""`spamd serve`: a supervisor that binds sockets and watches files, and forked workers that run the front doors."""
