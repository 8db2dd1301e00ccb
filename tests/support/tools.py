"""The Makefile's way to Node and Chromium: `with-node COMMAND...` and `chromium`."""

import os
import platform
import shutil
import subprocess
import sys

from playwright.sync_api import Error as BrowserError

from placement.host import programs
from placement.host.errors import HostError
from tests.support.chromium import chromium

NODE = programs.Package("nodejs", "22.22.3")
OLDEST_NODE = 20


def has_node():
    if not (shutil.which("node") and shutil.which("npm")):
        return False
    said = subprocess.run(["node", "--version"], capture_output=True, text=True).stdout
    major = said.removeprefix("v").partition(".")[0]
    return major.isdigit() and int(major) >= OLDEST_NODE


def with_node(command):
    if not has_node():
        folder = programs.locate("node", NODE).parent
        os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
    os.execvp(command[0], command)


def launch_failure():
    try:
        with chromium():
            return None
    except BrowserError as error:
        return error.message.partition("\n")[0]


def installers():
    """Ways to get a browser, each a list of commands. Only root can add the system libraries that
    a browser needs, and Debian's package brings them along."""
    root = os.geteuid() == 0 and sys.platform == "linux"
    if root and platform.freedesktop_os_release()["ID"] == "debian":
        install = ["apt-get", "install", "--yes", "--no-install-recommends"]
        yield [["apt-get", "update"], [*install, "chromium-headless-shell", "fonts-liberation"]]
    libraries = ["--with-deps"] if root else []
    yield [[sys.executable, "-m", "playwright", "install", "--only-shell", *libraries, "chromium"]]


def provide_chromium():
    if not (failure := launch_failure()):
        return
    if not os.environ.get("PODYARD_TEST_CHROMIUM"):
        print("Installing Chromium for the browser tests (once only)...", flush=True)
        env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        for commands in installers():
            for command in commands:
                subprocess.run(command, env=env)
            if not (failure := launch_failure()):
                return
    raise HostError(
        f"No Chromium starts ({failure}). Install Chromium or Chrome with your package manager, "
        "or set PODYARD_TEST_CHROMIUM to one."
    )


if __name__ == "__main__":
    try:
        match sys.argv[1:]:
            case ["with-node", *command] if command:
                with_node(command)
            case ["chromium"]:
                provide_chromium()
            case _:
                sys.exit(__doc__)
    except HostError as error:
        sys.exit(str(error))
