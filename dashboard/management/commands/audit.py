import re
from argparse import ArgumentParser, ArgumentTypeError
from datetime import timedelta
from typing import Any

from django.core.management import CommandError
from django.db import connection
from django.db.models import Q
from django.utils import timezone

from dashboard import accounts
from dashboard.management.access import VerbCommand, days
from placement.audit import export, guards, integrity, search


class Command(VerbCommand):
    help = "Verify, export and prune the audit."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        verify = verbs.add_parser("verify", help="check every record, and print the chain's head")
        verify.add_argument("--head", type=_mark, help="a head printed earlier, which must hold")
        exporting = verbs.add_parser("export", help="print every record, oldest first")
        exporting.add_argument("--format", choices=list(export.FORMATS), default="jsonl")
        prune = verbs.add_parser("prune", help="remove old records")
        prune.add_argument("--days", type=days, required=True, help="how many days to keep")

    def verify(self, head: integrity.Mark | None, **_: Any) -> None:
        if absent := guards.missing(connection):
            self.stderr.write(
                f"Somebody has removed triggers that guard the audit: {', '.join(absent)}. "
                "`podyard migrate` puts them back."
            )
        try:
            report = integrity.verify(head)
        except integrity.Broken as error:
            raise CommandError(error) from error
        if pruning := report.pruning:
            self.stdout.write(
                f"Records up to {report.start.number} were pruned, "
                f"last by {pruning.actor} on {pruning.time:%Y-%m-%d}."
            )
        self.stdout.write(f"Records intact: {report.head.number - report.start.number}")
        if report.head.number:
            self.stdout.write(f"Head: {report.head}")

    def export(self, format: str, **_: Any) -> None:
        for piece in export.FORMATS[format](search.Filter(scope=Q())):
            self.stdout.write(piece, ending="")

    def prune(self, days: int, **_: Any) -> None:
        try:
            removed = integrity.prune(timezone.now() - timedelta(days), by=accounts.shell_user())
        except integrity.Broken as error:
            raise CommandError(f"{error} Pruning stopped, to keep the evidence.") from error
        self.stdout.write(f"Records pruned: {removed}")


def _mark(text: str) -> integrity.Mark:
    if match := re.fullmatch(r"(?:head:\s*)?([0-9]{1,18}):([0-9a-f]{64})", text.strip().lower()):
        return integrity.Mark(int(match[1]), match[2])
    raise ArgumentTypeError("must be NUMBER:HASH, as `podyard audit verify` printed it")
