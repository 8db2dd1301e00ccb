import subprocess
from pathlib import Path


def test_the_browsers_connection_goes_stale_and_mends_itself():
    cases = Path(__file__).parents[1] / "support" / "browser_connection.mjs"
    done = subprocess.run(["node", cases], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
