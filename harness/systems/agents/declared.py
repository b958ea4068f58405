"""An agent described by a TOML file. It has the contract of --agent-command, and may name an npm package."""

import re
import tomllib
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from harness.errors import InputError
from harness.gateway.models import WireName
from harness.systems.agents.adapter import EXACT_VERSION, Adapter, Launch, Package
from harness.systems.agents.command import gateway_variables, read_output
from harness.userfiles import read_text
from sandboxes import Command

PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
LARGEST_FILE = 1 << 20


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class _Npm(_Table):
    package: str = Field(pattern=r"^(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*$")
    version: str = Field(pattern=f"^{EXACT_VERSION}$")
    program: str
    node: bool = False

    @field_validator("program")
    @classmethod
    def _inside(cls, program: str) -> str:
        return _relative(program)


class _Declaration(_Table):
    format: Literal[1] = 1
    command: str = Field(pattern=r"\S")
    protocols: tuple[WireName, ...] = Field(("chat",), min_length=1)
    npm: _Npm | None = None
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], str] = {}
    files: dict[str, str] = {}

    @field_validator("files")
    @classmethod
    def _writable(cls, files: dict[str, str]) -> dict[str, str]:
        for name in files:
            if PurePosixPath(_relative(name)).parts[0] in ("memory", "prompt.txt", "question.json"):
                raise ValueError(f"{name} is the harness's own; choose another name")
        return files

    def start(self, launch: Launch) -> Command:
        given = gateway_variables(launch.url, launch.token, launch.model, launch.effort) | {
            "ATM_PROTOCOL": launch.protocol,
            "ATM_CONTEXT_WINDOW": str(launch.model.context_window),
            "ATM_MAX_OUTPUT": str(launch.model.max_output),
            "ATM_VISION": str(launch.model.vision).lower(),
        }

        def filled(texts: dict[str, str]) -> dict[str, str]:
            return {
                name: PLACEHOLDER.sub(lambda found: given.get(found[1], found[0]), text) for name, text in texts.items()
            }

        program = f'agent() {{ {launch.program} "$@"; }}\n' if self.npm else ""
        return Command(program + self.command, given | filled(self.env), filled(self.files))


def _relative(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or path.parts in ((), ("~",)):
        raise ValueError(f"{name!r} must be a file's relative path, without '..'")
    return name


def read_adapter(path: Path) -> Adapter:
    try:
        declared = _Declaration.model_validate(tomllib.loads(read_text(path, limit=LARGEST_FILE)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. docs/agents.md has an example.") from error
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, fault['loc']))}: "
            + ("unknown key" if fault["type"] == "extra_forbidden" else fault["msg"])
            for fault in error.errors()
        )
        raise InputError(f"{path} does not describe an agent. {faults}. docs/agents.md lists the keys.") from error
    npm = declared.npm
    package = Package(npm.package, npm.version, f"{npm.package}/{npm.program}", npm.node) if npm else None
    return Adapter(package, declared.protocols, declared.start, read_output)
