"""Roles and scopes, which workers check too."""
