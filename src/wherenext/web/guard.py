"""Who may talk to the map app. Site locations can be confidential, and any open web page can send to loopback."""

import hashlib
import hmac
import ipaddress
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from fastapi import Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

MOST_UPLOAD_BYTES = 512 << 20
_READING = ("GET", "HEAD")


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host.lower() == "localhost" if address is None else address.is_loopback


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)


@dataclass(frozen=True)
class Guard:
    host: str
    token: str | None
    tile_origin: str
    """The one other place that the page may load pictures from, or nothing."""

    async def __call__(self, request: Request, go_on: Callable[[Request], Awaitable[Response]]) -> Response:
        response = self._stop(request) or await go_on(request)
        response.headers["Content-Security-Policy"] = (
            f"default-src 'self'; img-src 'self' data: {self.tile_origin}; base-uri 'none'; frame-ancestors 'none'"
        )
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "no-store"
        return response

    def _stop(self, request: Request) -> Response | None:
        headers = request.headers
        if not self._is_own(request):
            return refusal(421, "This app does not answer to that name. Use the address that `serve` printed.")
        if self.token is not None:
            # Browsers share cookies between ports, so each port has a cookie of its own.
            proof = hashlib.sha256(self.token.encode()).hexdigest()
            cookie = f"wherenext-{request.url.port}"
            if request.url.path == "/" and _same(request.query_params.get("token", ""), self.token):
                response = RedirectResponse("/", 303)
                response.set_cookie(cookie, proof, httponly=True, samesite="lax")
                return response
            bearer = _same(headers.get("authorization", ""), f"Bearer {self.token}")
            if not bearer and not _same(request.cookies.get(cookie, ""), proof):
                return refusal(401, "A token is needed. Open the whole address that `serve` printed.")
        if request.method in _READING:
            return None
        own = f"{request.url.scheme}://{headers['host']}"
        if headers.get("origin", own) != own or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return refusal(403, "Only the map's own page may change the campaign.")
        if "transfer-encoding" in headers:
            return refusal(411, "A request must state its length.")
        if int(headers.get("content-length", 0)) > MOST_UPLOAD_BYTES:
            return refusal(413, f"An upload is at most {MOST_UPLOAD_BYTES >> 20} MB. Use `wherenext record`.")
        return None

    def _is_own(self, request: Request) -> bool:
        """A foreign name that points here is how a web page would read the campaign (DNS rebinding)."""
        try:
            name, _ = request.url.hostname or "", request.url.port
        except ValueError:
            return False
        if "host" not in request.headers or not request.headers["host"].lstrip("[").lower().startswith(name):
            return False
        return is_loopback(name) or name == self.host.lower() or (not is_loopback(self.host) and bool(_address(name)))


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())
