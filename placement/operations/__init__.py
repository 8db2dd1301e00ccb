"""Changes to a cluster, as state machines that Celery workers advance."""
