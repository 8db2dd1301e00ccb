from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.core.management import BaseCommand

from dashboard import accounts
from placement.audit import log
from placement.kube import config
from placement.kube.errors import KubeError
from placement.live import clusters
from placement.operations import writer


class Command(BaseCommand):
    help = (
        "Make this installation the one that writes to a cluster. "
        "The other becomes read-only, and its running operations end."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--context", help="the kubeconfig's context, if not the current one")

    def handle(self, *args: Any, **options: Any) -> None:
        context = options["context"] or config.current_context()
        api = config.connect(context)
        cluster = clusters.bind(context, api).name
        actor = accounts.shell_user()
        record = partial(log.record, action="take-over", actor=actor, cluster=cluster)
        record(outcome="requested", message="Take over the cluster's Lease.")
        try:
            was = writer.take_over(api)
        except KubeError as error:
            record(outcome="failed", message=str(error))
            raise
        holder = was.description if was and was.holder else "nobody"
        message = f"This installation now writes to {cluster}. The Lease was held by {holder}."
        record(outcome="succeeded", message=message, before={"holder": holder})
        self.stdout.write(message)
