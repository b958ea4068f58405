"""Sandboxes by name. Each is imported only when chosen."""

from sandboxes.base import Sandbox, SandboxUnavailableError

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


def best_available(image: str | None = None) -> Sandbox:
    """The first that this machine can provide. It may be `local`: look at `isolated`."""
    for name in NAMES[:-1]:
        sandbox = create_sandbox(name, image)
        try:
            sandbox.check()
        except SandboxUnavailableError:
            continue
        return sandbox
    return create_sandbox(NAMES[-1])
