"""The pinned programs with which tests check what the repository ships."""

import subprocess

from placement.host.programs import Package, locate

_PACKAGES = {
    "docker-compose": Package("docker-compose", "5.5.1"),
    "helm": Package("kubernetes-helm", "4.2.0"),
    "nginx": Package("nginx", "1.31.1"),
}
_POSTGRESQL = Package("postgresql", "18.6")


def program(name):
    """One of those above, or else one of PostgreSQL's."""
    return locate(name, _PACKAGES.get(name, _POSTGRESQL))


def run(*command, check=True, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done
