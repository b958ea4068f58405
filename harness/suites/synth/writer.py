"""Write seeded episodes in AMA-Bench's own format."""

import gzip
import json
import os
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.metadata import version
from itertools import product
from pathlib import Path
from random import Random

from harness.console import progress
from harness.errors import HarnessError, InputError, MissingExtraError
from harness.suites.ama.episodes import SYNTHETIC_VERSION
from harness.suites.ama.files import read_rows
from harness.suites.synth.play import Game, UnsuitableGameError, play
from harness.suites.synth.questions import ask

BINS = (8, 16, 32, 64, 128)  # In thousands of tokens.
EPISODES_PER_BIN = 20
GAMES = {"TextWorld": "textworld", "BabyAI": "minigrid"}  # With the package that runs each.
MAX_DRAWS = 100


def write_synthetic(out: Path, seed: int = 0, episodes_per_bin: int = EPISODES_PER_BIN) -> None:
    """Write JSON Lines, gzipped if `out` ends in .gz. The file appears whole or not at all."""
    if episodes_per_bin < 1:
        raise InputError(f"Each length needs at least 1 episode, not {episodes_per_bin}.")
    _refuse_to_replace_other_data(out)
    slots = list(product(BINS, range(episodes_per_bin)))
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=out.parent, prefix=".synth-")
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from error
    with scratch as folder, progress("Playing games") as report:
        partial = Path(folder, out.name)
        with gzip.GzipFile(partial, "wb", mtime=0) if out.suffix == ".gz" else partial.open("wb") as file:
            for episode_id, (thousands, number) in enumerate(slots):
                report(episode_id, len(slots))
                game = list(GAMES)[(BINS.index(thousands) + number) % len(GAMES)]
                episode = make_episode(game, thousands, Random(f"{seed}/{thousands}/{number}"))
                file.write(json.dumps({"episode_id": episode_id, **episode}).encode() + b"\n")
        partial.replace(out)


def make_episode(name: str, thousands: int, rng: Random) -> dict[str, object]:
    start = _starter(name)
    for _ in range(MAX_DRAWS):
        try:
            with start(rng.randrange(1, 2**31)) as game:
                steps, tokens = play(game, thousands * 1000, rng)
            pairs = ask(steps, rng)
        except UnsuitableGameError as error:
            reason = str(error)
            continue
        engine = f"{GAMES[name]} {version(GAMES[name])}"
        return {
            "synthetic": {
                "version": SYNTHETIC_VERSION,
                "length": f"{thousands}K",
                "engine": engine,
                "game": game.recipe,
            },
            "task": game.task,
            "task_type": name.lower(),
            "domain": name,
            "success": game.won,
            "num_turns": len(steps),
            "total_tokens": tokens,
            "trajectory": [
                {"turn_idx": n, "action": step.action, "observation": step.observation} for n, step in enumerate(steps)
            ],
            "qa_pairs": pairs,
        }
    raise HarnessError(
        f"None of {MAX_DRAWS} {name} games gave a {thousands}K episode (the last: {reason}). Try another --seed."
    )


def _starter(name: str) -> Callable[[int], AbstractContextManager[Game]]:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        from harness.suites.synth import babyai_game, textworld_game
    except ImportError as error:
        raise MissingExtraError("data synth", "synth") from error
    return textworld_game.start if name == "TextWorld" else babyai_game.start


def _refuse_to_replace_other_data(out: Path) -> None:
    if not out.exists() or (out.is_file() and not out.stat().st_size):
        return
    try:
        ours = all(isinstance(row, dict) and "synthetic" in row for _, row in read_rows(out))
    except InputError:
        ours = False
    if not ours:
        raise InputError(f"{out} exists and is not a file of synthetic episodes. Give --out a new file name.")
