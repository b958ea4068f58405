"""The pages that a logged-in Codex asks its vendor for as it starts. Only those that it needs are passed on."""

from collections.abc import Iterable
from contextlib import suppress

import aiohttp
import anyio
from aiohttp import web

from harness.gateway.accounts import Account
from harness.gateway.certificates import trusted
from harness.gateway.exchange import Services
from harness.gateway.logins import CHATGPT_PATH, TRIAL_HEADER, agents_own_headers
from harness.gateway.routes import Route

MODELS = "/v1/models"
POLICIES = "/wham/config/bundle"  # On a Business, Enterprise or Edu workspace, Codex does not start without them.
SECONDS = 30.0


def asks_for_page(request: web.Request) -> bool:
    is_for_models = request.path == MODELS and TRIAL_HEADER in request.headers
    return request.method == "GET" and (is_for_models or request.path.startswith(f"{CHATGPT_PATH}/"))


async def serve_page(services: Services, accounts: Iterable[Account], request: web.Request) -> web.Response:
    """Pass a request on if it has the login of a live trial. Codex sends no trial's token with most of these."""
    routes = (route for account in accounts for route in account.routes)
    route = next((route for route in routes if route.login and route.login.is_sent_in(request.headers)), None)
    url = _address(route, request.path) if route else None
    if not (route and route.login and url):
        return web.Response(status=404)
    with suppress(aiohttp.ClientError, TimeoutError), anyio.fail_after(SECONDS):
        async with services.http.get(
            url,
            params=request.query,
            headers=agents_own_headers(request.headers),
            proxy=route.proxy,
            ssl=trusted() if route.is_secure else True,
            allow_redirects=False,
        ) as reply:
            if reply.status == 200:
                return web.Response(body=await reply.read(), content_type="application/json")
            if reply.status == 401 and url.endswith(POLICIES):  # Codex will exit before any call can show this.
                services.stop(f"The login has expired, or was refused. {route.login.renewal} Then resume.")
    return web.Response(status=404)


def _address(route: Route, path: str) -> str | None:
    """Give a page's address. The rest of the user's account is out of a trial's reach."""
    root = (route.base_url or "").rstrip("/").removesuffix("/codex")
    return {MODELS: route.url("models"), CHATGPT_PATH + POLICIES: root + POLICIES}.get(path)
