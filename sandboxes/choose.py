"""Sandboxes by name. Each is imported only when chosen."""

from collections.abc import Callable

from sandboxes.base import Sandbox, SandboxError, SandboxUnavailableError

NAMES = ("docker", "bubblewrap", "local")  # Best first.


def create_sandbox(name: str, image: str | None = None) -> Sandbox:
    """`image` names a ready image for docker, which otherwise builds its own. The others have none."""
    if name == "docker":
        from sandboxes.docker.sandbox import DockerSandbox

        return DockerSandbox(image)
    if name == "bubblewrap":
        from sandboxes.bubblewrap import BubblewrapSandbox

        return BubblewrapSandbox()
    if name == "local":
        from sandboxes.local import LocalSandbox

        return LocalSandbox()
    raise SandboxUnavailableError(f"There is no sandbox called {name!r}. Choose one of {', '.join(NAMES)}.")


def best_available(say: Callable[[str], None] = print) -> Sandbox:
    """The first that this machine can prepare. It may be `local`: look at `isolated`."""
    for name in NAMES[:-1]:
        sandbox = create_sandbox(name)
        try:
            sandbox.prepare(say)
        except SandboxError as error:
            say(f"Not using {name}: {error}")
        else:
            return sandbox
    return create_sandbox(NAMES[-1])
