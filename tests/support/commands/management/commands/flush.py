from django.core.management.commands import flush

from tests.support.tampering import drop_guards


class Command(flush.Command):
    """Empties the test database. The audit's guards come back with `post_migrate`."""

    def handle(self, **options):
        drop_guards()
        super().handle(**options)
