"""Uvicorn's HTTP/1.1 protocol with a timeout for incomplete requests, which Uvicorn lacks."""

import asyncio
import json

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol


class ReadTimeoutProtocol(H11Protocol):
    """Closes a connection whose request headers and body do not arrive in time."""

    read_timeout_seconds = 20.0
    # Received bytes extend the deadline, so that a slow upload that makes progress completes.
    min_bytes_per_second = 50_000

    _read_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._update_read_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._cancel_read_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._update_read_timer(len(data))

    def on_response_complete(self) -> None:
        super().on_response_complete()  # This may start a pipelined request.
        self._update_read_timer()

    def _update_read_timer(self, byte_count: int = 0) -> None:
        timer, state = self._read_timer, self.conn.their_state
        self._cancel_read_timer()
        # Between requests, Uvicorn's keep-alive timer applies.
        if state is h11.SEND_BODY or (state is h11.IDLE and self.timeout_keep_alive_task is None):
            deadline = timer.when() if timer else self.loop.time() + self.read_timeout_seconds
            deadline += byte_count / self.min_bytes_per_second
            self._read_timer = self.loop.call_at(deadline, self._handle_read_timeout)

    def _cancel_read_timer(self) -> None:
        if self._read_timer:
            self._read_timer.cancel()
            self._read_timer = None

    def _handle_read_timeout(self) -> None:
        state = self.conn.our_state
        if state is h11.SEND_RESPONSE or (state is h11.IDLE and self.conn.trailing_data[0]):
            message = f"The request was incomplete after {self.read_timeout_seconds:g} seconds"
            body = json.dumps({"error": message}).encode()
            headers = [
                ("content-type", "application/json"),
                ("content-length", str(len(body))),
                ("connection", "close"),
            ]
            response = h11.Response(status_code=408, headers=headers, reason="Request Timeout")
            self.transport.write(self.conn.send(response) + body)
        if self.cycle:
            self.cycle.disconnected = True  # The application must not send a second response.
        self.transport.close()
