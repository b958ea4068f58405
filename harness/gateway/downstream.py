"""Replying to the program that called the gateway."""

from contextlib import suppress

from aiohttp import web

from harness.wire.codec import encode

ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
}


def error_response(status: int, message: str) -> web.Response:
    """In a shape that both Anthropic's and OpenAI's clients read."""
    error = {"type": ERROR_TYPES.get(status, "invalid_request_error"), "message": message}
    return json_response(encode({"type": "error", "error": error}), status)


def halt_response() -> web.Response:
    """402 is the one status after which every agent stops. Some react to the wording, so it says nothing."""
    return error_response(402, "The harness has ended this trial's model access.")


def json_response(body: bytes, status: int = 200) -> web.Response:
    headers = {} if status == 200 else {"x-should-retry": "false"}
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


class Stream:
    """An event stream that starts with its first write, and outlives a caller who hangs up."""

    def __init__(self, request: web.Request) -> None:
        self._request = request
        self.response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-cache"})
        self.started = False

    async def write(self, data: bytes) -> None:
        self.started = True
        with suppress(ConnectionError):
            await self.response.prepare(self._request)
            await self.response.write(data)

    def abort(self) -> web.StreamResponse:
        """Close without the final chunk, so that the caller cannot take a part for the whole."""
        if self._request.transport:
            self._request.transport.close()
        return self.response
