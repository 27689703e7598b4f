"""An image host on 127.0.0.1, whose answers follow from each request's path and query."""

import contextlib
import socket
import threading
from urllib.parse import parse_qsl, urlsplit

from tests.formats.servers import Handler, serving
from tests.jobs.folders import encoded, pixels


class ImageHost(Handler):
    """`n` picks the image. The server's `answers` may hold, by `n`, a status or a body in its place."""

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        server.requests.append(self.path)
        server.headers.append(dict(self.headers))
        number = int(query.get("n", 0))
        answer = server.answers.get(number) or encoded(pixels(number))
        answer = answer() if callable(answer) else answer
        if address.path == "/endless":
            self.send_response(200)
            self.end_headers()
            while not server.ended.wait(0.01):
                self.wfile.write(bytes(1000))
        elif address.path == "/silent":
            server.ended.wait()
        elif address.path == "/babble":
            self.wfile.write(b"hello\r\n\r\n")
        elif "to" in query or address.path == "/loop":
            self.reply(302, b"", {"Location": query.get("to", "loop"), "Set-Cookie": "a=b"})
        elif isinstance(answer, int):
            self.reply(answer, b"", {"Retry-After": query.get("wait", "0")})
        else:
            self.reply(200, answer, {})

    def reply(self, status, body, headers):
        self.send_response(status, self.path)  # A server may say anything, and so repeat the query.
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextlib.contextmanager
def image_host():
    with serving(".", ImageHost) as server:
        server.answers, server.headers, server.ended = {}, [], threading.Event()
        try:
            yield server
        finally:
            server.ended.set()


@contextlib.contextmanager
def dead_host():
    """The URL of a port that is ours, and takes no connection."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"
