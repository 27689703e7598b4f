"""A web server on 127.0.0.1, and a way to run something in a forked child."""

import contextlib
import functools
import http.server
import multiprocessing
import os
import re
import threading
from pathlib import Path
from unittest import mock


class Handler(http.server.SimpleHTTPRequestHandler):
    """Python's own file server, with its index pages, plus Range and the faults that the server's fields ask for."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def send_head(self):
        server = self.server
        server.requests.append((self.command, self.path))
        try:
            if server.barrier:
                server.barrier.wait()
        except threading.BrokenBarrierError:
            return self.send_error(403)
        if status := server.failure(self.command, self.path):
            return self.send_error(status)
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if not (span and server.ranges and (path := Path(self.translate_path(self.path))).is_file()):
            return super().send_head()
        content = path.read_bytes()[int(span[1]) : int(span[2]) + 1]
        self.send_response(206)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
        return None

    def send_header(self, keyword, value):
        if keyword not in self.server.omitted:
            super().send_header(keyword, value)

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128
    ranges = True
    omitted = ("Date",)
    """Headers. Without a date, a reader does not wait for a new file to be a second old."""
    barrier = None

    def failure(self, method, path):
        """The status with which to refuse the request, if any."""

    def handle_error(self, *_):
        """A client may hang up on an answer that is longer than it asked for."""


@contextlib.contextmanager
def serving(root, handler=Handler):
    with (
        Server(("127.0.0.1", 0), functools.partial(handler, directory=root)) as server,
        mock.patch.dict(os.environ, no_proxy="127.0.0.1"),  # The machine may name a proxy.
    ):
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            yield server
        finally:
            server.shutdown()


def in_child(function, *arguments):
    context = multiprocessing.get_context("fork")
    results, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(function(*arguments)))
    child.start()
    sender.close()
    try:
        assert results.poll(60), "the child hangs"
        return results.recv()
    finally:
        child.kill()
        child.join()
