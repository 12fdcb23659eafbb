"""`python -m spamd`, for hosts where SpamAssassin owns the `spamd` command."""

import sys

from spamd.cli.main import main

sys.exit(main())
