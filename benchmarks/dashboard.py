"""What a live dashboard costs: the page's frame rate, and the node's CPU and memory with and without stalled browsers.

Arguments go to `up`. Needs ROS 2, Playwright and `chromium` on PATH.
"""

import contextlib
import re
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import time
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import Page, sync_playwright

SECONDS = 20
STALLED_CLIENTS = 20
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
FRAME_GAPS_MS = """seconds => new Promise(resolve => {
    const times = [];
    const note = now => {
        times.push(now);
        if (now - times[0] < 1000 * seconds) requestAnimationFrame(note);
        else resolve(times.slice(1).map((time, index) => time - times[index]));
    };
    requestAnimationFrame(note);
})"""


@contextlib.contextmanager
def measured(name: str, node: psutil.Process, page: Page, address: str):
    def sample() -> tuple[float, float, float]:
        run_s = page.request.get(address.replace("/?", "/api/frame?")).json()["end_s"]
        return time.monotonic(), sum(node.cpu_times()[:2]), run_s

    before = sample()
    yield
    wall_s, cpu_s, run_s = (after - earlier for after, earlier in zip(sample(), before, strict=True))
    memory = node.memory_info().rss / 2**20
    print(f"{name}: node {cpu_s / wall_s:.0%} of a core, {memory:.0f} MiB; fleet at {run_s / wall_s:.2f}x real time")


def measure(page: Page, node: psutil.Process, address: str) -> None:
    page.goto(address)
    page.locator("#log-rows tr").first.wait_for(timeout=300_000)
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_s() -> float:
        return next(m["value"] for m in devtools.send("Performance.getMetrics")["metrics"] if m["name"] == "ThreadTime")

    with measured("one page", node, page, address):
        began_s = busy_s()
        gaps_ms = page.evaluate(FRAME_GAPS_MS, SECONDS)
        frame_ms = 1000 * (busy_s() - began_s) / len(gaps_ms)
    slow_ms = statistics.quantiles(gaps_ms, n=100)[98]
    print(f"  {len(gaps_ms) / SECONDS:.0f} frames/s, p99 gap {slow_ms:.0f} ms, {frame_ms:.1f} ms of CPU a frame")

    devtools.send("Debugger.enable")
    devtools.send("Debugger.pause")
    with contextlib.ExitStack() as stalled:
        for path in ("export", "frame") * (STALLED_CLIENTS // 2):
            client = stalled.enter_context(socket.create_connection(("127.0.0.1", urlsplit(address).port)))
            client.sendall(f"GET /api/{path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 5)
        for name in ("the page frozen, and clients that read nothing", "the same, later", "later still"):
            with measured(name, node, page, address):
                time.sleep(SECONDS)


def main() -> None:
    arguments = sys.argv[1:] or ["generated", "--drones", "100"]
    command = [sys.executable, "-m", "reflex_supervisor", "up", *arguments, "--start", "--no-record", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as up:
        try:
            address = next(found[1] for line in up.stderr if (found := re.match(r"Dashboard: (\S+)", line)))
            next(line for line in up.stderr if "order accepted" in line)
            node = next(child for child in psutil.Process(up.pid).children() if "dashboard" in child.cmdline())
            while not node.net_connections("tcp"):
                time.sleep(0.2)
            with sync_playwright() as driver:
                browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
                measure(browser.new_page(viewport={"width": 1440, "height": 900}), node, address)
        finally:
            up.send_signal(signal.SIGINT)
            up.communicate()


if __name__ == "__main__":
    main()
