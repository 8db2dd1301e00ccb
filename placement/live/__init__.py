"""The watcher of a cluster, and the feed through which everything else learns what it sees."""
