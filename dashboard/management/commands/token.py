from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from dashboard import accounts
from placement.access.errors import Unacceptable
from placement.access.grants import Grant, Role


class Command(BaseCommand):
    help = "Make, list and revoke bearer tokens for the API."

    def add_arguments(self, parser: ArgumentParser) -> None:
        create = parser.add_subparsers(dest="verb", required=True).add_parser("create")
        create.add_argument("name")
        create.add_argument("--role", required=True, choices=[role.value for role in Role])
        create.add_argument("--namespace", action="append", default=[])
        create.add_argument("--cluster", action="append", default=[])

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            grant = Grant(
                Role(options["role"]), tuple(options["cluster"]), tuple(options["namespace"])
            )
            _, secret = accounts.create_token(options["name"], [grant], by=accounts.shell_user())
        except Unacceptable as error:
            raise CommandError(error) from error
        self.stdout.write(secret)
