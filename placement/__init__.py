"""The engine. It knows no HTTP, HTML or user session."""
