"""The Helm chart, rendered, or installed in a sandbox."""

import os

import yaml

from placement.host.children import scratch_folder
from placement.sandbox import manifests
from tests.support.deployment.programs import program, run
from tests.support.stack import ROOT

CHART = ROOT / "deploy/helm/podyard"


def helm(*arguments, kubeconfig=None, check=True):
    with scratch_folder() as home:
        env = {
            "PATH": os.defpath,
            "HOME": str(home),
            "KUBECONFIG": str(kubeconfig or home / "none"),
        }
        return run(program("helm"), *arguments, env=env, check=check)


def render(*values):
    text = helm("template", "podyard", CHART, *(f"--set={each}" for each in values)).stdout
    return list(filter(None, yaml.safe_load_all(text)))


def install(plane, namespace, *values):
    """Into a new namespace that admits only pods of the restricted Pod Security profile."""
    restricted = manifests.manifest("v1", "Namespace", None, namespace)
    restricted["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    manifests.create(plane.api, restricted)
    settings = (f"--set={each}" for each in values)
    helm("install", "podyard", CHART, "-n", namespace, *settings, kubeconfig=plane.kubeconfig)
