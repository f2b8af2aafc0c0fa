"""The explorer's server. It answers only its own page, on loopback, and reads no file by a path."""

import asyncio
import secrets
import time
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Thread
from typing import Any, Self

from pydantic import ValidationError
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.web import Application, RequestHandler

from nld_dask.analyses.explore.answers import Answers, Request
from nld_dask.base.errors import NldError
from nld_dask.base.settings import first_problem
from nld_dask.engine.progress import log

_LOOPBACK = "127.0.0.1"
_PATIENCE_WITH_EXPORTS = 6
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_POLICY = (
    "default-src 'none'; connect-src 'self'; img-src data:; style-src 'unsafe-inline'; "
    "script-src 'nonce-{}'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


class Explorer:
    """A running concordancer, whose page is at `address`."""

    def __init__(self, answers: Answers, port: int, patience: float) -> None:
        try:
            self._sockets = bind_sockets(port, _LOOPBACK)
        except OSError as error:
            raise NldError(f"cannot listen on port {port}: {error.strerror}") from None
        port = self._sockets[0].getsockname()[1]
        self.answers, self.patience, self.token = answers, patience, secrets.token_urlsafe(24)
        self.hosts = f"{_LOOPBACK}:{port}", f"localhost:{port}"
        self.address = f"http://{self.hosts[0]}/?token={self.token}"
        self.searcher = ThreadPoolExecutor(1)
        """Searches share caches, so they take turns, and the server stays free to answer."""
        self._closed = Future[None]()
        self._thread = Thread(target=asyncio.run, args=[self._serve()], daemon=True)
        self._thread.start()

    def __repr__(self) -> str:
        return self.address

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait(self) -> None:
        while self._thread.is_alive():
            self._thread.join(0.5)  # Windows cannot interrupt an endless wait.

    def close(self) -> None:
        if not self._closed.done():
            self._closed.set_result(None)
        self._thread.join()

    async def _serve(self) -> None:
        # Requests are not logged, since each has the token.
        routes: Any = [("(.*)", _Handler, {"explorer": self})]
        server = HTTPServer(Application(routes, log_function=lambda _: None), max_body_size=1024)
        server.add_sockets(self._sockets)
        await asyncio.wrap_future(self._closed)
        server.stop()
        await server.close_all_connections()
        self.searcher.shutdown(wait=False, cancel_futures=True)


class _Handler(RequestHandler):
    def initialize(self, explorer: Explorer) -> None:
        self._explorer, self._is_abandoned = explorer, False

    def set_default_headers(self) -> None:
        self._nonce = secrets.token_urlsafe(12)
        for name, value in (
            _HEADERS | {"Content-Security-Policy": _POLICY.format(self._nonce)}
        ).items():
            self.set_header(name, value)

    def prepare(self) -> None:
        host, token = self.request.headers.get("Host"), self.request.query_arguments.get("token")
        origin = self.request.headers.get("Origin", f"http://{host}")
        if host not in self._explorer.hosts or origin != f"http://{host}":
            self._refuse(403, "only the explorer's own page may ask")
        elif not (token and secrets.compare_digest(token[0], self._explorer.token.encode())):
            self._refuse(403, "open the address that nld explore printed, with its token")
        elif self.request.method != "GET":
            self._refuse(405, "nothing can be changed here")

    def on_connection_close(self) -> None:
        self._is_abandoned = True

    def log_exception(self, *error: Any) -> None:
        log.error("error: a query failed", exc_info=error)

    async def get(self, path: str) -> None:
        answers = self._explorer.answers
        views = {"/lines": answers.lines, "/summary": answers.summary, "/export": answers.export}
        if path == "/":
            self.write(answers.page(self._nonce))
        elif (answer := (views | {"/sentence": answers.sentence}).get(path)) is None:
            self._refuse(404, "there is nothing at this address")
        else:
            await self._respond(answer, _PATIENCE_WITH_EXPORTS if path == "/export" else 1)

    async def _respond(self, answer: Any, allowance: int) -> None:
        seconds = self._explorer.patience * allowance
        deadline = time.monotonic() + seconds

        def check() -> None:
            if self._is_abandoned or time.monotonic() > deadline:
                raise TimeoutError

        try:
            request = Request.model_validate_json(self.get_query_argument("view", "{}"))
            work = self._explorer.searcher.submit(answer, request, check)
            body = await asyncio.wait_for(asyncio.wrap_future(work), seconds)
        except TimeoutError:  # The search itself ends at its next check.
            advice = "make it narrower, or give it to nld search, which has no such limit"
            self._refuse(400, f"the query was stopped after {seconds:g} seconds; {advice}")
        except ValidationError as error:
            self._refuse(400, first_problem(error))
        except NldError as error:
            self._refuse(400, str(error))
        else:
            self.set_header("Content-Type", "text/csv; charset=utf-8")  # JSON sets its own.
            self.write(body)

    def _refuse(self, status: int, message: str) -> None:
        self.set_status(status)
        self.finish({"error": message})
