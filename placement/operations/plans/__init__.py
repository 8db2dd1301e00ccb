"""Plans: solving them in a worker, and running their steps as child operations."""
