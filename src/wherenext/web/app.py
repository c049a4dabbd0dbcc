"""The map app's requests. Each is one call on `Campaign`."""

import logging
import mimetypes
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

import pandas as pd
from fastapi import Body, FastAPI, Form, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field
from pydantic_core import to_json

from wherenext.campaign import Campaign
from wherenext.core.errors import WherenextError
from wherenext.core.frames import records
from wherenext.core.notices import gathering_notices
from wherenext.report.exports import result_headings, result_unit
from wherenext.report.wording import taken_in_words
from wherenext.web import views
from wherenext.web.guard import Guard, refusal

Text = Annotated[str, Field(max_length=2000)]


@dataclass(frozen=True)
class Basemap:
    origin: str
    path: str
    credit: str


class TypedResult(BaseModel):
    site_id: Text
    values: list[Text] = Field(default_factory=list)
    """One for each of the target's analytes."""
    date: Text = ""
    correct: bool = False
    unusable: bool = False
    image: UploadFile | None = None


class LabFile(BaseModel):
    file: UploadFile
    dry_run: bool = True
    correct: bool = False
    history: bool = False
    sheet: Text | None = None
    unit: Text | None = None
    medium: Text | None = None
    dates: Text | None = None
    ids: UploadFile | None = None


def create_app(
    campaign: Campaign, host: str = "127.0.0.1", token: str | None = None, basemap: Basemap | None = None
) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(Guard(host, token, basemap.origin if basemap else ""))
    logging.getLogger("wherenext").setLevel(logging.INFO)  # The account of a file is a notice.
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise, and browsers then refuse it.

    @app.exception_handler(WherenextError)
    def users_mistake(_: Request, error: WherenextError) -> Response:
        return refusal(400, str(error))

    @app.exception_handler(RequestValidationError)
    def malformed(_: Request, error: RequestValidationError) -> Response:
        return refusal(400, "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()))

    _add_reading(app, campaign, basemap)
    _add_writing(app, campaign)
    app.mount("/", StaticFiles(packages=[("wherenext.web", "static")], html=True))
    return app


def _json(data: object) -> Response:
    return Response(to_json(data, inf_nan_mode="null"), media_type="application/json")


def _add_reading(app: FastAPI, campaign: Campaign, basemap: Basemap | None) -> None:
    @app.get("/api/version")
    def version() -> Response:
        return _json(campaign.snapshot().version)

    @app.get("/api/state")
    def state() -> Response:
        return _json(views.overall(campaign.snapshot()) | {"basemap": basemap})

    @app.get("/api/chances")
    def chances() -> Response:
        return Response(views.chances(campaign.snapshot()), media_type="application/octet-stream")

    @app.get("/api/site")
    def site(site_id: str = "", number: int | None = None) -> Response:
        snapshot = campaign.snapshot()
        return _json(snapshot.site(site_id.strip() if number is None else snapshot.site_id(number)))

    @app.get("/api/picture")
    def picture(site_id: str) -> Response:
        png = campaign.snapshot().state.pictures.get(site_id)
        return refusal(404, "This cell has no picture.") if png is None else Response(png, media_type="image/png")

    @app.get("/api/forecast")
    def forecast() -> Response:
        return _json({"ahead": records(campaign.forecast()), "behind": records(campaign.track_record())})

    @app.get("/api/picks.{suffix}")
    def picks(suffix: Literal["gpx", "kml", "csv", "xlsx", "geojson", "gpkg"]) -> Response:
        return _download(f"picks.{suffix}", campaign.export)

    @app.get("/api/report.html")
    def report() -> Response:
        return _download("report.html", campaign.report)


def _download(name: str, write: Callable[[Path], object]) -> Response:
    with TemporaryDirectory() as folder:
        write(path := Path(folder, name))
        disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(path.read_bytes(), headers=disposition, media_type="application/octet-stream")


def _add_writing(app: FastAPI, campaign: Campaign) -> None:
    @app.post("/api/round")
    def next_round(n: Annotated[int, Body(embed=True, ge=1, le=10_000)]) -> Response:
        with gathering_notices() as notices:
            picks = campaign.suggest(n)
        return _json({"picks": picks["site_id"].tolist(), "notices": notices})

    @app.post("/api/skip")
    def skip(site_id: Annotated[Text, Body()], reason: Annotated[Text, Body()] = "") -> None:
        campaign.skip(site_id, reason)

    @app.post("/api/cancel")
    def cancel(site_id: Annotated[Text, Body(embed=True)]) -> None:
        campaign.cancel(site_id)

    @app.post("/api/result")
    def result(typed: Annotated[TypedResult, Form()]) -> Response:
        state = campaign.snapshot().state
        headings, unit = result_headings(state), result_unit(state)
        values = ["unusable"] * len(headings) if typed.unusable else typed.values
        if len(values) != len(headings) or not any(map(str.strip, values)):
            raise WherenextError(f"Give a value for {', '.join(headings)}.")
        row: dict[str, Any] = {"site_id": typed.site_id, **dict(zip(headings, values, strict=True))}
        row |= {name: text for name, text in (("date", typed.date), ("unit", unit)) if text}
        if typed.image and typed.image.size and not typed.unusable:
            row["image"] = typed.image.file.read()
        return _recorded(campaign, pd.DataFrame([row]), correct=typed.correct, dry_run=False)

    @app.post("/api/file")
    def lab_file(given: Annotated[LabFile, Form()]) -> Response:
        if campaign.snapshot().state.settings.grid is not None:
            # Its table names pictures by their paths, which would be read from this machine.
            raise WherenextError("Enter a survey's results cell by cell, or use `wherenext record`.")
        options = {name: value or None for name, value in given if name in ("sheet", "unit", "medium", "dates")}
        with TemporaryDirectory() as folder, TemporaryDirectory() as other:
            ids = _saved(given.ids, other) if given.ids and given.ids.size else None
            try:
                return _recorded(
                    campaign, _saved(given.file, folder), ids=ids, correct=given.correct, history=given.history,
                    dry_run=given.dry_run, **options,
                )  # fmt: skip
            except WherenextError as error:
                raise WherenextError(re.sub(f"({re.escape(folder)}|{re.escape(other)}).", "", str(error))) from error


def _saved(upload: UploadFile, folder: str) -> Path:
    path = Path(folder, re.sub(r"[^\w. ()-]", "_", upload.filename or "", flags=re.ASCII)[-100:].strip(". ") or "file")
    with path.open("wb") as file:
        shutil.copyfileobj(upload.file, file)
    return path


def _recorded(campaign: Campaign, source: pd.DataFrame | Path, **options: Any) -> Response:
    with gathering_notices() as notices:
        taken = campaign.record(source, **options)
    return _json(taken | {"notices": notices, "summary": taken_in_words(taken, options["dry_run"])})
