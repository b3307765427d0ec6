"""Reading request bodies, detecting disconnects and sending error responses."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from evenhand.serving.server import rest
from evenhand.serving.server.rest import RequestError

LINGER_SECONDS = 5
CLIENT_CLOSED_REQUEST = 499  # nginx's status code. It appears only in the metrics.


class LingeringResponse(JSONResponse):
    """A response that is sent immediately, but completed only after the request body is drained.

    Closing while the client is still sending resets the connection before it reads the response.
    """

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        status_and_headers = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **status_and_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with suppress(TimeoutError):
            async with asyncio.timeout(LINGER_SECONDS):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})


async def render_error(request: Request, error: Any) -> Response:
    """Return the JSON response to `request` for the `RequestError` `error`."""
    headers = {"Retry-After": "1"} if error.status == 429 else None
    is_closing = request.headers.get("connection", "").lower() == "close"
    response_type = LingeringResponse if is_closing and error.status == 413 else JSONResponse
    return response_type({"error": str(error)}, error.status, headers)


async def cancel_on_disconnect[T](request: Request, coroutine: Coroutine[Any, Any, T]) -> T:
    """Await `coroutine` unless the client disconnects first. The body must have been read."""
    task = asyncio.create_task(coroutine)
    disconnect = asyncio.create_task(_wait_for_disconnect(request))
    try:
        await asyncio.wait([task, disconnect], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise RequestError("The client disconnected", CLIENT_CLOSED_REQUEST)
        return task.result()
    finally:
        task.cancel()
        disconnect.cancel()


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def read_body(request: Request) -> bytes:
    """Return the body of `request`.

    Raises:
        RequestError: 413 if it exceeds `MAX_BODY_BYTES`, or 400 if the client disconnects.
    """
    size_error = RequestError(f"A request may have {rest.MAX_BODY_BYTES:,} bytes", 413)
    if int(request.headers.get("content-length", 0)) > rest.MAX_BODY_BYTES:
        raise size_error
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > rest.MAX_BODY_BYTES:
                raise size_error
    except ClientDisconnect as error:
        raise RequestError("The client disconnected before the body was complete") from error
    return bytes(body)
