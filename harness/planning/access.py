"""How an arm reaches its model: in which protocol, and on a key, a coding plan or a login."""

import os

from harness.errors import InputError
from harness.gateway.endpoints import is_plan, native_protocol
from harness.gateway.logins import VENDORS
from harness.gateway.models import ModelInfo, WireName
from harness.gateway.routes import custom_url
from harness.planning.arms import Arm
from harness.planning.declare import shown

NOT_WITH_LOGIN = {  # With the reason.
    "api_key_env": "the login takes the place of a key",
    "protocol": "the agent speaks its own protocol to its vendor",
    "temperature": "the agent's requests must reach its vendor unchanged",
}


def check_access(arm: Arm) -> None:
    """Raises `InputError` if --login or --protocol cannot work for this arm."""
    if arm.spec.login:
        _check_login(arm)
    elif arm.spec.protocol:
        _check_protocol(arm, arm.spec.protocol)


def choose_protocol(arm: Arm, model: ModelInfo) -> WireName | None:
    """Give the protocol for a new arm, if it is not one of its provider's usual ones."""
    if arm.spec.protocol or arm.spec.login:
        return arm.spec.protocol
    return native_protocol(model, arm.setup.server, arm.info.protocol)


def is_on_flat_fee(arm: Arm) -> bool:
    """Tell whether a subscription or a plan pays for an arm or its index, so that nobody is billed its cost."""
    if arm.spec.login or _is_on_plan(arm.model, arm.spec.base_url, arm.spec.api_key_env):
        return True
    return _is_on_plan(arm.indexer, *arm.spec.index_access)


def _is_on_plan(model: ModelInfo | None, base_url: str | None, api_key_env: str | None) -> bool:
    if model is None:
        return False
    key = os.environ.get(api_key_env or f"{model.provider.upper()}_API_KEY", "")
    return is_plan(custom_url(model, base_url), key.strip())


def _check_protocol(arm: Arm, protocol: WireName) -> None:
    model = arm.model
    if model is None:
        raise InputError("--protocol says what a model's server speaks, and this arm has no model. Add --model.")
    is_usual = protocol in model.protocols and model.provider != "gemini"
    if not (is_usual or arm.setup.server or native_protocol(model, None, protocol)):
        raise InputError(
            f"No address is known at which {model.provider}/ speaks {protocol}. Give one with --base-url, or leave out"
            " --protocol, and the gateway will translate."
        )


def _check_login(arm: Arm) -> None:
    spec = arm.spec
    vendor = VENDORS.get(spec.system)
    if vendor is None or arm.model is None:
        raise InputError(
            f"--login works only for {' and '.join(VENDORS)}, and not for {spec.system}: a subscription is for its"
            " vendor's own agent. To mix it with other systems, set login = true in just those [[arms]]."
        )
    if arm.model.provider != vendor.provider:
        raise InputError(
            f"With --login, {spec.system} runs only {vendor.provider}/ models, and not {arm.model.name}. Choose one"
            " of those, or leave out --login."
        )
    for name, reason in NOT_WITH_LOGIN.items():
        if getattr(spec, name) is not None:
            flag = shown(name)
            raise InputError(f"--login takes no {flag}, because {reason}. Leave out {flag}, or leave out --login.")
    if arm.view.uses_model:
        raise InputError(
            f"The view {arm.record.memory} is written by calls that the harness makes, and only {spec.system} itself"
            " may use the login. Choose another --memory, or leave out --login to run this one on a key."
        )
    if custom_url(arm.model, None) and not spec.base_url:
        prefix = vendor.provider.upper()
        raise InputError(
            f"{prefix}_BASE_URL or {prefix}_API_BASE names another server, and a login is not sent there unasked."
            " Unset it, or name that server with --base-url."
        )
