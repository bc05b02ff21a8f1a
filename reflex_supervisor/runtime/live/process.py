"""How a process of the graph ends: when asked to, when its launcher is gone, and when it freezes."""

import ctypes
import math
import os
import signal
import threading
import time

LAUNCHER_VARIABLE = "REFLEX_LAUNCHER_PID"
_SAME_INTERRUPT_S = 0.5  # a terminal and a launcher may each deliver the one Ctrl-C


class Interrupts:
    """Counts requests to stop. While `aborting`, the first one raises KeyboardInterrupt."""

    def __init__(self, *, aborting: bool) -> None:
        self.count = 0
        self.first_s = math.inf
        self.aborting = aborting
        self.launcher_pid: int | None = None
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, self._on_signal)

    def follow(self, launcher_pid: int) -> None:
        """Take the launcher's death, however it dies, as a first request."""

        self.launcher_pid = launcher_pid

        def watch() -> None:
            while os.getppid() == launcher_pid:
                time.sleep(0.25)
            if not self.count:
                os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=watch, daemon=True).start()

    def ignore(self) -> None:
        """For the last moments, when Python has dropped its handlers and a late signal would look like a crash."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)

    def _on_signal(self, number: int, frame: object) -> None:
        now_s = time.monotonic()
        if not self.count:
            self.count, self.first_s = 1, now_s
            if self.aborting:
                raise KeyboardInterrupt
        elif number != signal.SIGHUP and now_s - self.first_s > _SAME_INTERRUPT_S:
            self.count += 1


class _SignalEvent(ctypes.Structure):
    """Linux's struct sigevent."""

    _fields_ = (("value", ctypes.c_void_p), ("number", ctypes.c_int), ("rest", ctypes.c_int * 14))


class Watchdog:
    """A kernel timer that sends this process SIGKILL, the only signal that ends a stopped or deadlocked one."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL("librt.so.1", use_errno=True)
        self._timer = ctypes.c_void_p()
        event = _SignalEvent(number=signal.SIGKILL)
        if self._library.timer_create(time.CLOCK_MONOTONIC, ctypes.byref(event), ctypes.byref(self._timer)):
            raise OSError(ctypes.get_errno(), "cannot create the watchdog timer")

    def allow(self, seconds: float) -> None:
        """Kill the process unless this is called again in time. Zero switches the watchdog off."""
        whole, fraction = divmod(seconds, 1)
        self._library.timer_settime(self._timer, 0, (ctypes.c_long * 4)(0, 0, int(whole), int(fraction * 1e9)), None)
