"""Balance, drain, pack, and room to roll. Pure Python."""
