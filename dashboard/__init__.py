"""Settings, ASGI, pages, the API, sign-in and the command line."""
