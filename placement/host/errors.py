class HostError(Exception):
    """Something on this machine is in the way. The message is one line, with the way out."""
