"""One radio channel that several SITL instances and the link share, both ways."""

import heapq
import itertools
import random
import select
import socket
import threading
import time
from collections import Counter

LOOPBACK = "127.0.0.1"
_BUFFERED_S = 1.0  # a radio drops what would wait longer


class Relay(threading.Thread):
    """`vehicles`: the port that each sends to, and the one that it listens on. The link listens on `ground_port`."""

    def __init__(self, vehicles, ground_port, bytes_per_s, delay_s, loss):
        super().__init__(daemon=True)
        self._vehicles, self._ground_port = vehicles, ground_port
        self._bytes_per_s, self._delay_s, self._loss = bytes_per_s, delay_s, loss
        self.cut = set()  # of vehicles
        self.offered = Counter()  # bytes "up", "down" and "dropped" for want of room

    def run(self):
        ground, *air = (socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(1 + len(self._vehicles)))
        for end, port in zip((ground, *air), (0, *(port for port, _ in self._vehicles)), strict=True):
            end.bind((LOOPBACK, port))
        in_flight, order, draw, free_s = [], itertools.count(), random.Random(0), 0.0
        while True:
            wait_s = max(0, in_flight[0][0] - time.monotonic()) if in_flight else None
            for source in select.select([ground, *air], [], [], wait_s)[0]:
                data, now_s = source.recv(4096), time.monotonic()
                self.offered["up" if source is ground else "down"] += len(data)
                if free_s - now_s > _BUFFERED_S:
                    self.offered["dropped"] += len(data)
                    continue
                free_s = max(free_s, now_s) + len(data) / self._bytes_per_s
                for index in range(len(air)) if source is ground else [air.index(source)]:
                    way = (air[index], self._vehicles[index][1]) if source is ground else (ground, self._ground_port)
                    if index not in self.cut and draw.random() >= self._loss:
                        heapq.heappush(in_flight, (free_s + self._delay_s, next(order), data, *way))
            while in_flight and in_flight[0][0] <= time.monotonic():
                *_, data, sender, port = heapq.heappop(in_flight)
                sender.sendto(data, (LOOPBACK, port))
