"""`python -m pgmpy_infoflow` is the `infoflow` command."""

import sys

from .cli import main

sys.exit(main())
