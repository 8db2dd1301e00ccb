#!/usr/bin/env python3
"""The `podyard` command, for a checkout."""

from dashboard.cli import main

if __name__ == "__main__":
    main()
