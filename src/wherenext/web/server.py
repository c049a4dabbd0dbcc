"""Listening for the map app."""

import re
import socket
import webbrowser
from urllib.parse import quote

import uvicorn

from wherenext.campaign import Campaign
from wherenext.core.errors import WherenextError
from wherenext.web.app import Basemap, create_app
from wherenext.web.guard import is_loopback

SHORTEST_TOKEN = 12
_OSM = Basemap("https://tile.openstreetmap.org", "/{z}/{x}/{y}.png", "© OpenStreetMap contributors")


def basemap_from(text: str | None) -> Basemap | None:
    if text is None or text.lower() == "osm":
        return None if text is None else _OSM
    match = re.fullmatch(r"(https?://[\w.-]+(?::\d+)?)(/\S*)", text, re.ASCII)
    if not match or set(re.findall(r"\{(.*?)\}", text)) != {"x", "y", "z"}:
        raise WherenextError("A basemap is osm, or an address such as https://tiles.example.org/{z}/{x}/{y}.png.")
    return Basemap(match[1], match[2], "")


def serve(campaign: Campaign, host: str, port: int, token: str | None, basemap: str | None, browser: bool) -> None:
    """Serve until Ctrl-C."""
    if token is None and not is_loopback(host):
        raise WherenextError(f"On {host}, others can reach the campaign. Give --token, or set WHERENEXT_TOKEN.")
    if token is not None and len(token) < SHORTEST_TOKEN:
        raise WherenextError(f"That token could be guessed. Give one of at least {SHORTEST_TOKEN} characters.")
    app = create_app(campaign, host, token, basemap_from(basemap))
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise WherenextError(f"Cannot listen on {host}, port {port} ({error.strerror}). Try --port 0.") from error
    with listener:
        name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        address = f"http://{name}:{listener.getsockname()[1]}/" + (f"?token={quote(token, '')}" if token else "")
        print(f"The map is at {address} until you press Ctrl-C.", flush=True)
        if browser:
            webbrowser.open(address)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False)).run([listener])
