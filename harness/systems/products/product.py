"""A product's file: what to install, how it takes the history in, and what the agent is given."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, PositiveFloat, StringConstraints, ValidationError

from harness.cache import digest
from harness.errors import InputError, refuse_newer
from harness.plugins import list_plugins
from harness.suites.choose_view import NAMED
from harness.systems.additions import Additions, McpServer, fill, read_additions
from harness.systems.products.install import INSIDE, Packages
from harness.systems.products.plugin import Plugin, read_plugin
from harness.userfiles import MEGABYTE, read_text
from harness.userfiles.folders import Snapshot

FORMAT = 1
NATIVE = "native"
BY_AGENT = "agent"
SHIPPED = Path(__file__).with_name("shipped")
GUIDE = "Your memory is kept by {name}. Use its tools and commands."
QUIET = {
    "DO_NOT_TRACK": "1",
    "ANONYMIZED_TELEMETRY": "False",  # Chroma's.
    "MEM0_TELEMETRY": "False",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
}
PATHS = {"constraints", "files", "skills", "mcp", "plugin"}
PIP_PIN = r"[A-Za-z0-9][\w.-]*(\[[\w.,-]+\])? *== *[0-9][\w.!+]*"
EXAMPLES = {
    "pip": 'a list of exact versions, such as ["mempalace==3.11.0"]',
    "build": 'a list of exact versions, such as ["pybars3==0.9.7"]',
    "npm": 'a list of exact versions, such as ["@modelcontextprotocol/server-memory@2026.8.31"]',
    "python": 'a version in quotes, such as "3.12"',
    "env": 'names with text in quotes, such as { ACME_TELEMETRY = "false" }',
    "embedder": 'a model with its provider, such as "openai/text-embedding-3-small"',
    "ingest": '"agent" or one shell command, such as "acme import memory/"',
    "downloads": 'a list of Hugging Face files, such as ["OWNER/MODEL@COMMIT/tokenizer.json"], with the whole commit',
}


def _like(pattern: str) -> StringConstraints:
    return StringConstraints(pattern=f"^(?:{pattern})$", strip_whitespace=True)


Shell = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")]
PipPin = Annotated[str, _like(PIP_PIN)]
NpmPin = Annotated[str, _like(r"(@[\w.-]+/)?\w[\w.-]*@[0-9]+\.[0-9]+\.[0-9]+(-[\w.-]+)?")]
Download = Annotated[str, _like(r"\w[\w.-]*/\w[\w.-]*@[0-9a-f]{40}(/\w[\w.-]*)+")]


class ServerTable(McpServer):
    """In TOML, a key that follows [mcp.NAME] belongs to that table, where it would be passed over in silence."""

    model_config = ConfigDict(extra="forbid")


class ProductFile(BaseModel):
    """Its keys. docs/products.md describes each."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    format: Literal[1]
    pip: tuple[PipPin, ...] = ()
    build: tuple[PipPin, ...] = ()
    constraints: str | None = None
    python: Annotated[str, _like(r"3\.[0-9]{2}")] = "3.12"
    npm: tuple[NpmPin, ...] = ()
    downloads: tuple[Download, ...] = ()
    env: dict[Annotated[str, _like(r"[A-Za-z_][A-Za-z0-9_]*")], str] = {}
    embedder: Annotated[str, _like(r"\w+/.+")] | None = None
    setup: Shell | None = None
    ingest: Shell = BY_AGENT
    in_batches: bool = False
    calls_models: bool = True
    timeout: PositiveFloat | None = None
    export: Shell | None = None
    guide: str | None = None
    files: str | None = None
    skills: str | None = None
    mcp: str | dict[Annotated[str, _like(r"[A-Za-z0-9_-]{1,40}")], ServerTable] | None = None
    plugin: str | None = None


@dataclass(frozen=True)
class Product:
    name: str
    file: ProductFile
    additions: Additions = field(default_factory=Additions)
    plugins: Mapping[str, Plugin] = field(default_factory=dict)  # Its one plug-in, for each agent that can load it.
    constraints: str = ""
    paths: tuple[Path, ...] = ()  # Of its own file and its constraints.

    def for_agent(self, agent: str) -> "Product":
        """Keep only that agent's reading of its plug-in."""
        if not self.plugins:
            return self
        if agent not in self.plugins:
            raise InputError(
                f"The `plugin` of {self.name} is for {' and '.join(self.plugins)}, and {agent} cannot load it. Use "
                "another agent, or give its server under `mcp` and its skills under `skills`."
            )
        plugin = self.plugins[agent]
        additions = self.additions
        if plugin.skills:
            additions = replace(additions, folders=merged({"skills": Snapshot(plugin.skills)}, additions.folders))
        return replace(self, additions=additions, plugins={agent: plugin})

    @property
    def plugin(self) -> Plugin | None:
        return next(iter(self.plugins.values()), None)

    @property
    def is_native(self) -> bool:
        return self.name == NATIVE

    @property
    def by_agent(self) -> bool:
        return self.file.ingest == BY_AGENT

    @property
    def guide(self) -> str:
        return self.file.guide or GUIDE.format(name=self.name)

    @property
    def packages(self) -> Packages:
        file = self.file
        return Packages(file.python, file.pip, file.build, file.npm, file.downloads, self.constraints)

    @property
    def servers(self) -> Mapping[str, McpServer]:
        inline = self.file.mcp if isinstance(self.file.mcp, dict) else {}
        return {**(self.plugin.servers if self.plugin else {}), **self.additions.servers, **inline}

    @property
    def hooks(self) -> tuple[str, ...]:
        return self.plugin.hooks if self.plugin else ()

    @property
    def environment(self) -> dict[str, str]:
        """The variables of all its programs. ${HOME} and the gateway's are filled in for each sandbox."""
        own = {}
        if self.file.downloads:
            own["ATM_DOWNLOADS"] = f"{INSIDE}/downloads"
        if self.file.embedder:
            own["ATM_EMBEDDER"] = self.file.embedder.partition("/")[2]
        if self.plugin:
            own |= self.plugin.variables
        return QUIET | own | {name: fill(value, own) for name, value in self.file.env.items()}

    @property
    def sources(self) -> list[Path]:
        """Every file that it was read from."""
        plugin_files = self.plugin.files.files.values() if self.plugin else ()
        return [*self.paths, *self.additions.sources, *plugin_files]

    @property
    def hash(self) -> str:
        """Of all that bears on a result, wherever its files are kept."""
        return digest(self.store_hash, self._for_the_agent, self.file.export)

    @property
    def store_hash(self) -> str:
        """Of what its store is made from. A change to anything else must not lose a store that was paid for."""
        keys = self.file.model_dump(mode="json", exclude_defaults=True, exclude={*PATHS, "guide", "export", "timeout"})
        plugin = self.plugin.files.hash if self.plugin else None
        for_commands = [keys, self.constraints, self.additions.hashes.get("files"), plugin]
        return digest(for_commands, self._for_the_agent if self.by_agent else None)

    @property
    def _for_the_agent(self) -> list[object]:
        servers = {name: server.model_dump() for name, server in self.servers.items()}
        return [self.file.guide, servers, self.additions.hashes]


def merged(under: Mapping[str, Snapshot], over: Mapping[str, Snapshot]) -> dict[str, Snapshot]:
    """Join the folders of each kind. Of two files with one name, that of `over` stands."""
    folders = {**under, **over}
    for kind in under.keys() & over.keys():
        folders[kind] = Snapshot({**under[kind].files, **over[kind].files})
    return folders


def find_product(memory: str) -> Product | None:
    """Find what `--memory` names, unless that is a view."""
    if memory == NATIVE:
        return Product(NATIVE, ProductFile(format=1))
    if memory in shipped_products():
        return _read(memory, SHIPPED / f"{memory}.toml")
    named = NAMED.fullmatch(memory)
    path = Path(named[2] if named else memory).expanduser()
    if path.suffix.lower() != ".toml":
        _refuse_misspelling(memory)
        return None
    name = named[1] if named else path.stem
    if name == NATIVE or name in list_plugins("views"):
        raise InputError(f"--memory {memory} would pass for {name}. Name it otherwise: --memory mine={path}")
    return _read(name, path)


def _refuse_misspelling(memory: str) -> None:
    meant = get_close_matches(memory.lower(), [NATIVE, *shipped_products()], 1, 0.8)
    if meant and re.fullmatch(r"[\w-]+", memory) and memory not in list_plugins("views"):
        raise InputError(f"There is no memory {memory!r}. Did you mean {meant[0]}?")


def shipped_products() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def _read(name: str, path: Path) -> Product:
    try:
        table = tomllib.loads(read_text(path, limit=MEGABYTE))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Put text in straight quotes.") from None
    refuse_newer(path, table.get("format"), FORMAT)
    try:
        file = ProductFile.model_validate(table)
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error.errors()[-1])} docs/products.md lists the keys.") from None
    _check_sense(file, path)

    def beside(value: object) -> Path | None:
        return path.parent / Path(value).expanduser() if isinstance(value, str) else None

    try:
        additions = read_additions(None, beside(file.files), beside(file.skills), beside(file.mcp))
        folder = beside(file.plugin)
        plugins = read_plugin(folder) if folder else {}
        pins = beside(file.constraints)
        return Product(name, file, additions, plugins, _read_pins(pins), (path, pins) if pins else (path,))
    except InputError as error:
        in_its_terms = re.sub(r"--(files|skills|mcp)\b", r"`\1`", str(error))
        raise InputError(f"{path}: {in_its_terms}") from None


def _check_sense(file: ProductFile, path: Path) -> None:
    if file.ingest == BY_AGENT and (file.in_batches or not file.calls_models):
        raise InputError(f"{path}: in_batches and calls_models describe an `ingest` command. Add one, or drop them.")
    for name in file.env:
        if name in ("HOME", "PATH"):
            raise InputError(f"{path}: the sandbox sets {name} itself. Take it out of `env`.")
        if name in ProductFile.model_fields:
            raise InputError(f"{path}: {name} stands under [env], which makes it a variable. Move it above that line.")


def _read_pins(path: Path | None) -> str:
    """Take only exact versions. An address or an option in such a file could have a package built here."""
    lines = read_text(path, limit=MEGABYTE).splitlines() if path else []
    pins = list(filter(None, (line.partition("#")[0].strip() for line in lines)))
    for pin in pins:
        if not re.fullmatch(PIP_PIN, pin):
            raise InputError(f"{path} has the line {pin!r}. Write each as NAME==VERSION, as `pip freeze` does.")
    return "\n".join(pins)


def _explain(problem: Mapping[str, Any]) -> str:
    key = str(problem["loc"][0])
    if key == "format":
        return f"it must begin with the line: format = {FORMAT}."
    if problem["type"] == "extra_forbidden" and key == "mcp":
        return (
            f"{problem['loc'][-1]} is no key of a server. Give a command for each server, with any args and env. "
            "The product's own keys go above the first [mcp.NAME]."
        )
    if problem["type"] == "extra_forbidden":
        meant = get_close_matches(key, ProductFile.model_fields, 1)
        return f"{key} is no key of a product." + (f" Did you mean {meant[0]}?" if meant else "")
    if key in EXAMPLES:
        return f"{key} takes {EXAMPLES[key]}, and not {problem['input']!r}."
    if key == "mcp":
        return f"mcp takes a JSON file, or a table [mcp.NAME] with a command for each server ({problem['msg']})."
    return f"{key}: {problem['msg']}."
