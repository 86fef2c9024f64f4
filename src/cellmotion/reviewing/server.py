"""A small server for one user, on this computer."""

from __future__ import annotations

import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellmotion.batch.experiment import draw_together_again, listed_movies
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, to_json
from cellmotion.core.notices import collect_notices, logger
from cellmotion.core.spelling import as_options
from cellmotion.pipeline.editor import Editor
from cellmotion.pipeline.record import RECORD
from cellmotion.pipeline.resuming import THUMBNAIL, is_outdated
from cellmotion.pipeline.stored import record_of_a_run
from cellmotion.report.page import Page, PageLink, Section, filled_in, render_page
from cellmotion.reviewing.desk import Desk, StaleError

if TYPE_CHECKING:
    from starlette.requests import Request
    from starlette.responses import Response
    from starlette.types import ASGIApp, Receive, Scope, Send

    from cellmotion.core.aliases import MovieLike

HOST = "127.0.0.1"
MOST_REQUEST_BYTES = 2**20
_SHOWN = (".html", ".jpg", ".png", ".svg")
_OPEN_MOVIES = 3
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def review(
    folder: PathLike, movie: MovieLike | None = None, *, port: int = 0, browser: bool = True, workers: Workers = None
) -> int:
    """Correct tracks in the browser, until Ctrl-C. Tables, figures and any comparison are then brought up to date.

    Parameters
    ----------
    folder : path
        The results of `run`, on a movie or an experiment.
    movie : Movie, path or array, optional
        Only if it has moved, or was given in memory.
    port : int
        On 127.0.0.1. Default: any that is free.
    browser : bool
        Open the page. Its address, which holds a secret token, is printed in any case.
    workers : int, optional
        Threads for making the results again.

    Returns
    -------
    int
        The number of movies whose results were made again at the end.

    Examples
    --------
    >>> review("results")  # doctest: +SKIP
    """
    server = ReviewServer(folder, movie, port=port, workers=workers)
    print(f"Review at {server.address}\nPress Ctrl-C when you are done.", flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.serve()
    return server.office.finish()


class ReviewServer:
    """The page of `review`, for a program that goes on meanwhile. Its parameters are those of `review`.

    Edits are in the journal at once. Finish in the page brings the results up to date, and so does the next `run`.

    Examples
    --------
    >>> server = ReviewServer("results").start()  # doctest: +SKIP
    >>> webbrowser.open(server.address)  # doctest: +SKIP
    """

    def __init__(
        self, folder: PathLike, movie: MovieLike | None = None, *, port: int = 0, workers: Workers = None
    ) -> None:
        import uvicorn

        self.folder, token = Path(folder).expanduser().absolute(), secrets.token_urlsafe(24)
        self.office = Office(self.folder, movie, workers)
        try:
            self._listener = socket.create_server((HOST, port))
        except (OSError, OverflowError) as error:
            raise InputError(f"Cannot listen on port {port}: {error}. Leave out `port`.") from error
        port = self._listener.getsockname()[1]
        self.address = f"http://{HOST}:{port}/{token}/{'' if self.office.is_experiment else '0/'}"
        application = guarded(self.office.application(token), token, port)
        quiet: Any = {"log_level": "error", "access_log": False, "log_config": None}
        self._server = uvicorn.Server(
            uvicorn.Config(application, lifespan="off", proxy_headers=False, ws="none", **quiet)
        )
        self._thread = threading.Thread(target=self.serve, daemon=True)

    def serve(self) -> None:
        """Until Ctrl-C or `stop`."""
        with self._listener:
            self._server.run([self._listener])

    def start(self) -> ReviewServer:
        """Serve in another thread."""
        self._thread.start()
        return self

    def stop(self) -> None:
        self._server.should_exit = True
        if self._thread.is_alive():
            self._thread.join()


def guarded(application: ASGIApp, token: str, port: int) -> ASGIApp:
    """Only for a request with the token, to this very address, and not from another site's page."""
    from starlette.datastructures import Headers
    from starlette.responses import PlainTextResponse

    hosts = [f"{name}:{port}" for name in (HOST, "localhost")]

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        headers, given = Headers(scope=scope), [*scope["path"].split("/"), ""][1]
        is_ours = headers.get("host") in hosts and headers.get("origin") in (None, f"http://{headers.get('host')}")
        if not is_ours or not secrets.compare_digest(given.encode(), token.encode()):
            await PlainTextResponse("Open the address that the command printed.", 403)(scope, receive, send)
        elif scope["method"] == "POST" and int(headers.get("content-length", MOST_REQUEST_BYTES)) >= MOST_REQUEST_BYTES:
            await PlainTextResponse("That is too long for an edit.", 413)(scope, receive, send)
        else:
            await application(scope, receive, send)

    return guard


class Office:
    """The movies under review. Each is opened when it is first asked for."""

    def __init__(self, folder: Path, movie: MovieLike | None, workers: Workers) -> None:
        self.folder, self.movie, self.workers, self.lock = folder, movie, workers, threading.RLock()
        self.is_experiment = bool(record_of_a_run(folder).get("is_index"))
        if self.is_experiment and movie is not None:
            raise InputError("`movie` belongs to one movie, and there are several. Review that one's folder.")
        self.movies = [one for one in listed_movies(folder) if not one.error] if self.is_experiment else []
        self.folders = [one.folder for one in self.movies] or [folder]
        self.desks: dict[int, Desk] = {}
        self.notices: dict[int, list[str]] = {}
        if not self.is_experiment:
            self.desk(0)

    def desk(self, number: int) -> Desk:
        with self.lock:
            if number not in self.desks:
                with collect_notices() as self.notices[number]:
                    self.desks[number] = Desk(Editor(self.folders[number], self.movie, workers=self.workers))
            self.desks[number] = self.desks.pop(number)
            for old in list(self.desks)[:-_OPEN_MOVIES]:
                with self.desks[old].lock:
                    del self.desks[old]
            return self.desks[number]

    def finish(self) -> int:
        with self.lock:
            records = {number: record_of_a_run(folder) for number, folder in enumerate(self.folders)}
            outdated = [k for k, record in records.items() if "begun" in record or is_outdated(self.folders[k], record)]
            for desk in map(self.desk, outdated):
                with desk.lock:
                    desk.editor.save()
            written = [(folder / RECORD).stat().st_mtime_ns for folder in (self.folder, *self.folders)]
            if self.is_experiment and (outdated or max(written) > written[0]):
                draw_together_again(self.folder, self.workers)
            return len(outdated)

    def application(self, token: str) -> ASGIApp:
        from starlette.applications import Starlette
        from starlette.concurrency import run_in_threadpool
        from starlette.responses import FileResponse, Response
        from starlette.routing import Route

        def route(path: str, answer: Callable[..., Any], method: str = "GET", kind: str = "application/json") -> Route:
            async def endpoint(request: Request) -> Response:
                try:
                    given = await request.json() if method == "POST" else dict(request.query_params)
                    result = await run_in_threadpool(answer, given, **request.path_params)
                except InputError as error:
                    status = 409 if isinstance(error, StaleError) else 400
                    return Response(as_options(str(error)), status, _HEADERS, "text/plain")
                except LookupError, TypeError, ValueError:
                    logger.debug("The request failed:", exc_info=True)
                    return Response("There is no such thing here.", 404, _HEADERS, "text/plain")
                if isinstance(result, Path):
                    return FileResponse(result, headers=_HEADERS)
                return Response(to_json(result, None) if kind == "application/json" else result, 200, _HEADERS, kind)

            return Route(f"/{token}/{path}", endpoint, methods=[method])

        def picture(given: dict[str, str], number: int, index: int) -> bytes:
            return self.desk(number).picture(index, tuple(map(int, given["channels"].split(","))), float(given["gain"]))

        routes = [
            route("", lambda _: self._index(), kind="text/html"),
            route("results/{name:path}", lambda _, name: self._result(name)),
            route("finish", lambda _: self.finish(), "POST"),
            route("{number:int}/", lambda _, number: self._page(number), kind="text/html"),
            route("{number:int}/data", lambda _, number: self.desk(number).data()),
            route("{number:int}/picture/{index:int}", picture, kind="image/jpeg"),
            route("{number:int}/outlines/{index:int}", lambda _, number, index: self.desk(number).outlines(index)),
            route("{number:int}/measure", lambda given, number: self.desk(number).measure(given["name"])),
            route(
                "{number:int}/question",
                lambda given, number: self.desk(number).question(given["topic"], int(given["cell"])),
            ),
            route("{number:int}/edit", lambda given, number: self.desk(number).edit(given), "POST"),
            route("{number:int}/teach", lambda _, number: self.desk(number).teach(), "POST"),
        ]
        return Starlette(routes=routes)

    def _result(self, name: str) -> Path:
        """A page or a picture of these results. A link that leads out of them is not followed."""
        path = (self.folder / name).resolve()
        if not path.is_relative_to(self.folder.resolve()) or path.suffix not in _SHOWN or not path.is_file():
            raise KeyError(name)
        return path

    def _index(self) -> str:
        cards = [
            PageLink(one.name, f"{k}/", f"results/{one.folder.name}/{THUMBNAIL}", one.condition, one.warnings)
            for k, one in enumerate(self.movies)
        ]
        section = Section("Movies", "Pick one to correct.", cards=cards or [PageLink(self.folder.name, "0/")])
        return render_page(Page("Review", self.folder.name, [section]), {}, [], {})

    def _page(self, number: int) -> str:
        desk = self.desk(number)
        title, results = (
            desk.editor.results.record["summary"]["movie"],
            "index.html" if self.is_experiment else "report.html",
        )
        return filled_in(
            "review.html",
            title=title,
            has_index=self.is_experiment,
            results=results,
            notices=self.notices[number],
            data=desk.data(),
        )
