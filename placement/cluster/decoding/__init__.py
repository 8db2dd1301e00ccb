"""From the API server's JSON to records, one module a family of kinds."""
