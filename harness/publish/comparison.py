"""A comparison in words, for a terminal or a page."""

from collections.abc import Callable, Sequence

from harness.errors import InputError
from harness.results.causes import CAUSES
from harness.wire.messages import Json
from leaderboard.formats import dollars, one_line, p_value, percent, points, quantity
from leaderboard.spending import amount_text, ratio_text
from leaderboard.stats import ALPHA, FEWEST_TO_REJECT, is_no_worse

MOST_QUESTIONS = 5
TOO_FEW = f"under {FEWEST_TO_REJECT} independent questions, and those of one episode or conversation count as one"


def check_margin(margin: float | None) -> None:
    if margin is not None and not 0 <= margin < 100:
        raise InputError(f"--margin cannot be {margin:g}. Give points of score from 0 to under 100, such as 5.")


def with_margin(pairs: Sequence[Json], margin: float | None) -> list[Json]:
    """Say of each pair whether a is shown to be within `margin` points of b, or better."""
    check_margin(margin)
    return [
        pair | {"margin": margin, "no_worse": None if margin is None else is_no_worse(pair["ci"], margin)}
        for pair in pairs
    ]


def describe_pair(pair: Json) -> dict[str, str]:
    low, high = pair["ci"]
    moved = pair.get("points_lost_change") or {}
    detectable = pair["detectable_difference"]
    test = {
        "Difference": f"{points(pair['difference'])} points",
        "95% interval": f"{points(low)} to {points(high)}",
        "p (Holm)": p_value(pair["p_value"]),
        "Won, lost": f"{pair['won']}, {pair['lost']} of {pair['questions']}",
    }
    if pair["measure"] != "qs":
        recalls = {"Recall@10": f"{percent(pair['recall_a'])} against {percent(pair['recall_b'])}"}
        return recalls | test | {"Difference": f"{test['Difference']} (Recall@10)", "Cost ratio": ""}
    about = "~" if pair["estimated"] else ""
    return {
        "Scores": f"{percent(pair['qs_a'])} against {percent(pair['qs_b'])}",
        **test,
        "Won": _some(pair.get("won_questions", ())),
        "Lost": _some(pair.get("lost_questions", ())),
        "Points lost": ", ".join(f"{points(n)} {CAUSES[c]}" for c, n in moved.items()),
        "Detectable": f"none: {TOO_FEW}" if detectable is None else f"{detectable * 100:.0f} points",
        "Tokens, one pass": about + _signed(pair["tokens_change"], quantity) + _beyond_noise(pair["tokens_p_value"]),
        "Cost, one pass": about + _signed(pair["cost_usd_change"], dollars) + _beyond_noise(pair["cost_p_value"]),
        "Tokens ratio": _estimate(pair, "tokens_ratio", ratio_text),
        "Cost ratio": _estimate(pair, "cost_ratio", ratio_text),
        "Per question": _of_both(pair, "cost_per_question_usd"),
        "Per right answer": _of_both(pair, "cost_per_right_answer_usd"),
        "Evidence seen": _signed(pair["evidence_seen_change"], lambda share: f"{percent(share)} points"),
    }


def verdict(pair: Json) -> str:
    """Say whether the paired test tells the two arms apart."""
    if pair["p_value"] < ALPHA:
        return f"Significant: {pair['label_a' if pair['difference'] > 0 else 'label_b']} scores higher."
    if pair["detectable_difference"] is None:
        return f"Not significant, and no result could be: there are {TOO_FEW}."
    return "Not significant: chance could explain it."


def pair_text(pair: Json) -> str:
    facts = describe_pair(pair) | {
        "No worse": _margin_verdict(pair),
        "Measures": pair["contrast"],
        "Differs in": ", ".join(pair["differences"]) or "nothing that was recorded",
        "Marked": ", ".join(pair["marks"]),
    }
    lines = [
        f"{pair['label_a']}  minus  {pair['label_b']}",
        *(f"  {name:18}{fact}" for name, fact in facts.items() if fact),
    ]
    return "\n".join(map(one_line, lines)).replace("−", "-")


def _some(questions: Sequence[str]) -> str:
    listed = ", ".join(questions[:MOST_QUESTIONS])
    rest = len(questions) - MOST_QUESTIONS
    return f"{listed} and {rest} more, which --json lists" if rest > 0 else listed


def _margin_verdict(pair: Json) -> str:
    if pair.get("margin") is None:
        return ""
    margin = f"{pair['margin']:g} points"
    if pair["no_worse"]:
        return f"shown: the interval rules out a loss of {margin}"
    return f"not shown: the interval allows a loss of {margin} or more"


def _of_both(pair: Json, name: str) -> str:
    return " against ".join(_estimate(pair, f"{name}_{side}", amount_text) for side in "ab")


def _estimate(pair: Json, name: str, write: Callable[[float, Sequence[float] | None], str]) -> str:
    if pair[name] is None:
        return "unknown"
    about = "~" if pair["estimated"] else ""
    return about + write(pair[name], pair[f"{name}_ci"])


def _signed(change: float | None, write: Callable[[float], str]) -> str:
    if change is None:
        return "unknown"
    sign = "−" if change < 0 else "+"
    return sign + write(abs(change))


def _beyond_noise(p: float | None) -> str:
    return "" if p is None else f" ({'more than' if p < ALPHA else 'may be'} noise, p {p_value(p)})"
