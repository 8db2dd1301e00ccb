"""What somebody who owns the database can do to the audit, and Podyard itself cannot."""

from django.db import connection


def drop_guards():
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            for name in ("audit_no_update", "audit_no_insert", "audit_no_delete"):
                cursor.execute(f"DROP TRIGGER IF EXISTS {name}")
        else:
            cursor.execute("DROP FUNCTION IF EXISTS audit_guard CASCADE")
