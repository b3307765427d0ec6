"""The routes of `evenhand serve`."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import jinja2
import prometheus_client as prometheus
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from evenhand.models.predictions import Predictions
from evenhand.serving.server import rest
from evenhand.serving.server.batcher import DynamicBatcher
from evenhand.serving.server.metrics import ServerMetrics
from evenhand.serving.server.model_manager import LoadedModel, ModelManager
from evenhand.serving.server.request_io import cancel_on_disconnect, read_body, render_error
from evenhand.serving.server.rest import RequestError
from evenhand.utils.resources import get_resource_path

POLL_SECONDS = 1
PAGE_TEMPLATE = jinja2.Template(
    get_resource_path("serving/server/try_it.html").read_text(), autoescape=True
)
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; connect-src 'self'; img-src data:; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'"
)


class ModelApi:
    """The request handlers for one model.

    Args:
        manager: Provides the version to serve.
        name: The model's name in URLs.
        max_queue: The cost limit of each request queue.
    """

    def __init__(self, manager: ModelManager, name: str, max_queue: int) -> None:
        self.manager, self.name = manager, name
        self._refresh_lock = asyncio.Lock()
        self._metrics = ServerMetrics()
        self.batcher = DynamicBatcher(max_queue, self._metrics.batch_size.observe)
        self._metrics.queue_cost.set_function(lambda: self.batcher.cost)
        self._metrics.model_version.set_function(
            lambda: model.version if (model := manager.loaded_model) else 0
        )

    def build_application(self) -> Starlette:
        """Return the ASGI application."""
        routes = [
            Route("/", self.get_page),
            Route("/health", self.get_health),
            Route("/metrics", self.get_metrics),
            Route("/monitoring/prometheus/metrics", self.get_metrics),  # TF Serving's path.
            Route(
                "/{path:path}", self.handle_api_request, methods=["GET", "POST", "PUT", "DELETE"]
            ),
        ]
        return Starlette(
            routes=routes,
            lifespan=self._run_background_tasks,
            exception_handlers={RequestError: render_error},
        )

    async def get_page(self, request: Request) -> Response:
        """Return the HTML form that scores one text."""
        html = PAGE_TEMPLATE.render(
            name=self.name, metadata=(await self._get_model()).predictor.metadata
        )
        return HTMLResponse(html, headers={"Content-Security-Policy": CONTENT_SECURITY_POLICY})

    async def get_health(self, request: Request) -> Response:
        """Return the served version, or 503 if there is none."""
        version = (await self._get_model()).version
        return JSONResponse({"status": "ok", "model": self.name, "version": version})

    async def get_metrics(self, request: Request) -> Response:
        """Return the metrics in Prometheus's text format."""
        text = prometheus.generate_latest(self._metrics.registry)
        return Response(text, media_type=prometheus.CONTENT_TYPE_LATEST)

    async def handle_api_request(self, request: Request) -> Response:
        """Answer a TF Serving REST request, and record its status and latency."""
        start_time = time.monotonic()
        try:
            response: Response = JSONResponse(await self._dispatch_request(request))
        except RequestError as error:
            response = await render_error(request, error)
        self._metrics.request_count.labels(response.status_code).inc()
        self._metrics.request_seconds.observe(time.monotonic() - start_time)
        return response

    async def _dispatch_request(self, request: Request) -> dict[str, object]:
        path, pattern = request.scope["path"], rest.PATH_PATTERNS.get(request.method)
        match = pattern.fullmatch(path) if pattern else None
        if match is None:
            status = 400 if path.lower().startswith("/v1/") else 404
            raise RequestError(f"Malformed request: {request.method} {path[:200]}", status)
        if match["name"] != self.name:
            raise RequestError(f"Could not find any versions of model {match['name'][:200]}", 404)
        if match["label"]:
            raise RequestError(f"Unrecognized servable version label: {match['label'][:200]}")
        version = None if match["version"] is None else int(match["version"])
        if match["action"] is None:
            return await self._get_status(version)
        if request.method == "GET":
            loaded_model = await self._get_model(version)
            return rest.format_model_metadata(
                self.name, loaded_model.version, loaded_model.signatures
            )
        body = await read_body(request)
        await self._get_model(version)  # As in TF Serving, a 404 takes precedence over a 400.
        if request.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip"):
            body = await asyncio.to_thread(rest.decompress_body, body)
        predict_request = rest.parse_predict_request(body)
        scoring = self._score_texts(predict_request.texts, version)
        return predict_request.format_response(await cancel_on_disconnect(request, scoring))

    async def _score_texts(self, texts: list[str], version: int | None) -> Predictions:
        while True:
            loaded_model = await self._get_model(version)
            predictions = await self.batcher.score_texts(
                loaded_model.predictor.predict_in_steps, texts
            )
            if not loaded_model.is_withdrawn():
                return predictions

    async def _get_live_model(self) -> LoadedModel | None:
        """Return the loaded version. After a rollback, wait for its replacement to load."""
        loaded_model = self.manager.loaded_model
        if loaded_model is None or loaded_model.is_withdrawn():
            # A client's disconnect must not release the lock while the refresh thread runs.
            await asyncio.shield(self._refresh_model())
            loaded_model = self.manager.loaded_model
        return loaded_model

    async def _get_model(self, version: int | None = None) -> LoadedModel:
        loaded_model = await self._get_live_model()
        if loaded_model and version in (None, loaded_model.version):
            return loaded_model
        if version is None:
            raise RequestError(f"Model {self.name} has no usable version; push one", 503)
        raise RequestError(f"Could not find version {version} of model {self.name}", 404)

    async def _get_status(self, version: int | None) -> dict[str, object]:
        loaded_model = await self._get_live_model()
        statuses = {
            number: rest.format_version_status(number, failure)
            for number, failure in self.manager.failures.items()
        }
        if loaded_model:
            statuses[loaded_model.version] = rest.format_version_status(loaded_model.version)
        selected = [
            statuses[number]
            for number in sorted(statuses, reverse=True)
            if version in (None, number)
        ]
        if not selected:
            missing = "any versions" if version is None else f"version {version}"
            raise RequestError(f"Could not find {missing} of model {self.name}", 404)
        return {"model_version_status": selected}

    async def _refresh_model(self) -> None:
        async with self._refresh_lock:
            await asyncio.to_thread(self.manager.refresh_model)

    @asynccontextmanager
    async def _run_background_tasks(self, app: Starlette) -> AsyncIterator[None]:
        tasks = [
            asyncio.create_task(self.batcher.process_queues()),
            asyncio.create_task(self._poll_versions()),
        ]
        yield  # Uvicorn resumes this only after every accepted request is answered.
        for task in tasks:
            task.cancel()

    async def _poll_versions(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await self._refresh_model()
