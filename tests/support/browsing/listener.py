"""A device's own socket to the server, so that it alone can lose its connection, service worker included."""

import threading
from concurrent.futures import ThreadPoolExecutor

from werkzeug.serving import WSGIRequestHandler, make_server


class OneRequest(WSGIRequestHandler):
    protocol_version = "HTTP/1.0"


class Listener:
    def __init__(self, answer):
        # Requests are answered in turn, but a spare socket that Chromium leaves idle must not hold them up.
        self.turns = ThreadPoolExecutor(1)
        self.server = make_server(
            "127.0.0.1",
            0,
            lambda *request: self.turns.submit(answer, *request).result(),
            threaded=True,
            request_handler=OneRequest,
        )
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def close(self):
        self.server.shutdown()
        self.server.server_close()
        self.turns.shutdown()
