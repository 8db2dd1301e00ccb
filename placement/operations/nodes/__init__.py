"""Cordons, labels and taints, as operations."""
