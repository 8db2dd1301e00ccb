"""The watcher and its feed."""
