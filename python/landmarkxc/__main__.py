"""`python -m landmarkxc`."""

import sys

from landmarkxc.cli import main

if __name__ == "__main__":
    sys.exit(main())
