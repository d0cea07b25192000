"""The viewer page and its few requests, over HTTP."""

import ipaddress
import json
import re
import secrets
import socket
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import read_text, write_text
from htkwrap.resources import TEMPLATES
from htkwrap.viewers.plan import participant_name
from htkwrap.viewers.sitting import MAX_ANSWER, Sitting

MAX_BODY_BYTES = 8192
_PAGE_FILES = {
    "": ("page.html", "text/html"),
    "page.js": ("page.js", "text/javascript"),
    "page.css": ("page.css", "text/css"),
}
# No ETag or Last-Modified either: they would tell which trials repeat a clip.
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Request(BaseModel):
    participant: Annotated[str, AfterValidator(lambda typed: participant_name(typed))]
    phase: str = ""
    trial: int = 0
    step: int = 0
    answer: str = Field("", max_length=MAX_ANSWER)
    milliseconds: int | None = Field(None, ge=0, lt=1 << 40)
    scripted: bool = False


class ViewerServer(ThreadingTCPServer):
    """Beyond loopback, every address starts with a secret, which is kept so that it outlives a restart."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, sitting: Sitting, host: str = "127.0.0.1", port: int = 0) -> None:
        self.sitting = sitting
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise HtkwrapError(f"Can't listen on {host}:{port}: {error.strerror}. Change --port or --host.") from None
        address = ipaddress.ip_address(self.socket.getsockname()[0])
        self.host = socket.gethostname() if address.is_unspecified else host
        self.prefix = "/" if address.is_loopback else f"/{self._secret()}/"

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.server_address[1]}{self.prefix}"

    def _secret(self) -> str:
        path = self.sitting.folder.root / "address-secret.txt"
        if not path.exists():
            write_text(path, secrets.token_hex(8))
        return read_text(path).strip()


class _Handler(BaseHTTPRequestHandler):
    server: ViewerServer
    timeout = 30

    def handle(self) -> None:
        with suppress(ConnectionError):  # browsers drop video requests at will
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        self._respond()

    def do_POST(self) -> None:
        self._respond()

    def _respond(self) -> None:
        path, _, query = self.path.partition("?")
        prefix = self.server.prefix
        if not (self._from_own_page() and secrets.compare_digest(path[: len(prefix)].encode(), prefix.encode())):
            return self._refuse(HTTPStatus.FORBIDDEN, "Open the address that htkwrap printed.")
        name = path[len(prefix) :]
        try:
            if self.command == "POST" and name in ("state", "step", "answer"):
                return self._act(name)
            if self.command == "GET" and name == "video":
                return self._video(_Request.model_validate(dict(parse_qsl(query))))
            if self.command == "GET" and name in _PAGE_FILES:
                file, kind = _PAGE_FILES[name]
                return self._send(HTTPStatus.OK, (TEMPLATES / "viewers" / file).read_bytes(), f"{kind}; charset=utf-8")
        except ValidationError as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, error.errors()[0]["msg"])
        except HtkwrapError as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        return self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def _from_own_page(self) -> bool:
        """A name that is not ours means DNS rebinding; an origin that is not the host, another site's page."""
        host = self.headers.get("Host", "")
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name not in ("localhost", self.server.host.lower()):
                ipaddress.ip_address(name)
        except ValueError:
            return False
        return self.headers.get("Origin", f"http://{host}") == f"http://{host}"

    def _act(self, name: str) -> None:
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch("[0-9]{1,9}", length) or int(length) > MAX_BODY_BYTES:
            return self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"Send up to {MAX_BODY_BYTES} bytes.")
        body = self.rfile.read(int(length))
        if self.headers.get_content_type() != "application/json":
            return self._refuse(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send JSON.")
        request, sitting = _Request.model_validate_json(body), self.server.sitting
        at, taken = (request.participant, (request.phase, request.trial)), True
        if name == "step":
            taken = sitting.finish_step(*at, request.step)
        elif name == "answer":
            taken = sitting.answer(*at, request.answer.strip(), request.milliseconds, request.scripted)
        state = json.dumps(sitting.state(request.participant)).encode()
        return self._send(HTTPStatus.OK if taken else HTTPStatus.CONFLICT, state, "application/json")

    def _video(self, request: _Request) -> None:
        path = self.server.sitting.video(request.participant, (request.phase, request.trial), request.step)
        if path is None or not path.is_file():
            return self._refuse(HTTPStatus.NOT_FOUND, "That clip is not due.")
        size = path.stat().st_size
        wanted = byte_range(self.headers.get("Range", ""), size)
        status, headers = HTTPStatus.OK, {"Accept-Ranges": "bytes"}
        if wanted is None:
            wanted = range(size)
        elif wanted:
            status, headers["Content-Range"] = HTTPStatus.PARTIAL_CONTENT, f"bytes {wanted[0]}-{wanted[-1]}/{size}"
        else:
            status, headers["Content-Range"] = HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, f"bytes */{size}"
        with path.open("rb") as file:
            file.seek(min(wanted.start, size))
            return self._send(status, file.read(len(wanted)), "video/mp4", headers)

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, message.encode(), "text/plain; charset=utf-8")

    def _send(self, status: HTTPStatus, body: bytes, kind: str, headers: dict[str, str] | None = None) -> None:
        self.send_response_only(status)
        for name, value in {**_HEADERS, **(headers or {}), "Content-Type": kind, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


def byte_range(header: str, size: int) -> range | None:
    """The bytes that a Range header asks for (RFC 9110): None if it is to be ignored, empty if there are none."""
    found = re.fullmatch("bytes=([0-9]{0,18})-([0-9]{0,18})", header)
    if not found or not any(found.groups()):
        return None
    first, last = found.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)
