"""Records, quantities, selectors and the mirror. Pure Python."""
