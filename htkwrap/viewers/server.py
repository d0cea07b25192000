"""The viewer page and its few requests, over HTTP."""

import ipaddress
import secrets
import socket
import threading
from http import HTTPStatus
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request, send_file
from pydantic import AfterValidator, BaseModel, Field, ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import read_text, write_text
from htkwrap.resources import TEMPLATES
from htkwrap.viewers.plan import participant_name
from htkwrap.viewers.sitting import MAX_ANSWER, MOVED_ON, Sitting

MAX_BODY_BYTES = 8192
_PAGE_FILES = {"page.html": "text/html", "page.js": "text/javascript", "page.css": "text/css"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; media-src blob:; frame-ancestors 'none'; form-action 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Request(BaseModel):
    participant: Annotated[str, AfterValidator(lambda typed: participant_name(typed))]
    phase: str = ""
    trial: int = 0
    step: int = Field(0, ge=0, le=MOVED_ON)
    token: str = Field("", max_length=64)
    design: str = ""
    answer: str = Field("", max_length=MAX_ANSWER)
    milliseconds: int | None = Field(None, ge=0, lt=1 << 40)
    scripted: bool = False


class _Quiet(WSGIRequestHandler):
    timeout = 30

    def log(self, *_: Any) -> None:
        pass


class ViewerServer:
    """Serves in a thread until it is closed.

    Beyond loopback, every address starts with a secret, which is kept so that it outlives a restart.
    """

    def __init__(self, sitting: Sitting, host: str = "127.0.0.1", port: int = 0) -> None:
        self.sitting = sitting
        if not 0 <= port <= 65535:
            raise HtkwrapError(f"The port is {port}. Give one up to 65535, or 0 for any that is free.")
        try:
            listener = socket.create_server((host, port), backlog=128)
        except OSError as error:
            raise HtkwrapError(f"Can't listen on {host}:{port}: {error.strerror}. Change --port or --host.") from None
        with listener:
            self.address = listener.getsockname()
            bound = ipaddress.ip_address(self.address[0])
            self.host = socket.gethostname() if bound.is_unspecified else host
            self.prefix = "/" if bound.is_loopback else f"/{_secret(sitting)}/"
            app = make_app(sitting, self.host, self.prefix)
            self._server = make_server(host, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno())
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True)
        self._thread.start()

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.address[1]}{self.prefix}"

    def wait(self) -> None:
        """Return when the server has been closed."""
        self._thread.join()

    def close(self) -> None:
        self._server.shutdown()
        self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def make_app(sitting: Sitting, host: str, prefix: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES

    @app.before_request
    def admit() -> None:
        if not (_from_own_page(host) and secrets.compare_digest(request.path[: len(prefix)].encode(), prefix.encode())):
            abort(HTTPStatus.FORBIDDEN, "Open the address that htkwrap printed.")

    @app.get(prefix)
    @app.get(f"{prefix}<any('page.js', 'page.css'):name>")
    def page(name: str = "page.html") -> Response:
        return send_file(TEMPLATES / "viewers" / name, _PAGE_FILES[name])

    @app.get(f"{prefix}video")
    def video() -> Response:
        asked = _Request.model_validate(request.args.to_dict())
        path = sitting.video(asked.participant, (asked.phase, asked.trial), asked.step, asked.token)
        if path is None:
            abort(HTTPStatus.NOT_FOUND, "That clip is not due.")
        if not path.is_file():
            abort(HTTPStatus.GONE, "The clip's file is missing. Ask for help: `htkwrap viewers prepare` restores it.")
        if "," in request.headers.get("Range", ""):  # several ranges get the whole file, where Flask would refuse
            del request.environ["HTTP_RANGE"]
        return send_file(path.absolute(), "video/mp4", etag=False)

    @app.post(f"{prefix}<any(state, start, step, answer):action>")
    def act(action: str) -> tuple[dict[str, Any], HTTPStatus]:
        asked = _Request.model_validate(request.get_json())
        at, taken = (asked.participant, (asked.phase, asked.trial)), True
        if action == "start":
            taken = sitting.start_step(*at, asked.step, asked.token, asked.design)
        elif action == "step":
            taken = sitting.finish_step(*at, asked.step)
        elif action == "answer":
            taken = sitting.answer(*at, asked.answer.strip(), asked.milliseconds, asked.scripted)
        return sitting.state(asked.participant), HTTPStatus.OK if taken else HTTPStatus.CONFLICT

    def refuse(error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return Response(error.description, error.code, mimetype="text/plain")
        message = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
        return Response(message, HTTPStatus.BAD_REQUEST, mimetype="text/plain")

    for kind in HTTPException, ValidationError, HtkwrapError:
        app.register_error_handler(kind, refuse)

    @app.after_request
    def protect(response: Response) -> Response:
        for telling in "Content-Disposition", "Last-Modified":  # these would tell which trials repeat a clip
            response.headers.remove(telling)
        response.headers.update(_HEADERS)
        return response

    return app


def _from_own_page(own: str) -> bool:
    """A name that is not ours means DNS rebinding; an origin that is not the host, another site's page."""
    host = request.headers.get("Host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
        if name not in ("localhost", own.lower()):
            ipaddress.ip_address(name)
    except ValueError:
        return False
    return request.headers.get("Origin", f"http://{host}") == f"http://{host}"


def _secret(sitting: Sitting) -> str:
    path = sitting.folder.root / "address-secret.txt"
    if not path.exists():
        write_text(path, secrets.token_hex(8))
    return read_text(path).strip()
