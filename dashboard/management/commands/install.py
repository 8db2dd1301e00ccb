import re
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from django.core.management import BaseCommand

from placement.kube import config, installation


def _account(text: str) -> tuple[str, str]:
    found = re.fullmatch(r"([a-z0-9-]{1,63})/([a-z0-9.-]{1,253})", text.strip())
    if not found:
        raise ArgumentTypeError(f"{text!r} is not of the form NAMESPACE/NAME")
    return found[1], found[2]


class Command(BaseCommand):
    help = "Put the hold policy, which moves need, into a cluster. It is safe to run again."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--context", help="the kubeconfig's context, if not the current one")
        parser.add_argument(
            "--print", action="store_true", help="print the manifests, and reach no cluster"
        )
        parser.add_argument(
            "--service-account",
            type=_account,
            metavar="NAMESPACE/NAME",
            help="Podyard's account, to be denied any binding but a dry run",
        )
        parser.add_argument(
            "--gate-api",
            choices=["v1alpha1", "v1beta1", "v1"],
            default="",
            help="with --print: add the gate policy, in this version of MutatingAdmissionPolicy",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        account = options["service_account"]
        if options["print"]:
            bodies = installation.manifests(options["gate_api"], account)
            self.stdout.write(installation.as_yaml(bodies))
            return
        api = config.connect(options["context"])
        self.stdout.write(f"Installing at {api.server}. The policy can take 30 s to take effect.")
        self.stdout.flush()
        for body in installation.install(api, account):
            self.stdout.write(f"  {body['kind']} {body['metadata']['name']}")
        self.stdout.write("Installed. The API server enforced a trial hold.")
