"""Programs and child processes on the machine that runs Podyard."""
