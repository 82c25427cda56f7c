"""`python -m attnlab`, for a copy of the package that was not installed."""

import sys

from attnlab.cli import main

sys.exit(main())
