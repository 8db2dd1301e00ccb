"""What the feed's benchmarks share. They read /proc, so they run on Linux."""

import os
import re
import socket
from pathlib import Path


class Report:
    """Prints each figure as it comes, and remembers whether a bar was missed."""

    def __init__(self) -> None:
        self.missed = False

    def section(self, title: str) -> None:
        print(f"\n{title} (load average {os.getloadavg()[0]:.1f})", flush=True)

    def figure(self, name: str, value: float, unit: str, bar: float | None = None) -> None:
        line = f"  {name:<58}{value:>9.{0 if value >= 100 or value % 1 == 0 else 2}f} {unit:<3}"
        if bar is not None:
            self.missed |= value > bar
            line += f"  bar {bar:.4g}: {'MISSED' if value > bar else 'held'}"
        print(line.rstrip(), flush=True)


class CountingSocket(socket.socket):
    """A connection on loopback that counts the bytes which really cross it."""

    received = 0

    def __init__(self, port: int) -> None:
        super().__init__()
        self.connect(("127.0.0.1", port))

    def recv(self, size: int, flags: int = 0) -> bytes:
        data = super().recv(size, flags)
        self.received += len(data)
        return data


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
