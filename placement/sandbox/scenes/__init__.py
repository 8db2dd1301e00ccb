"""What the demo and the benchmarks put into a sandbox."""
