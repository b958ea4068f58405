"""How a product's hooks and tools fared in a trial, and whether its memory came with no call of a tool."""

from harness.gateway.transcript import Transcript
from harness.systems.base import Answer
from harness.systems.contents import Contents, Use, Uses
from harness.systems.products.visit import Visit

SHORTEST_LINE = 20  # Characters. A shorter line may be in any prompt.
RECALLING_HOOKS = ("hook SessionStart", "hook UserPromptSubmit")  # What they print is shown to the model.


def count_uses(prepared: object, transcript: Transcript) -> dict[str, Use]:
    return prepared.count_uses(transcript) if isinstance(prepared, Visit) else {}


def was_recalled_unasked(answer: Answer, uses: Uses, contents: Contents) -> bool:
    """Tell whether a hook could recall, or the model was shown a line of the store, such as one of a loaded file."""
    if any(uses[name].worked for name in RECALLING_HOOKS if name in uses):
        return True
    shown = {memory.text.strip() for memory in answer.memories}
    stored = (memory.text.strip() for memory in contents.memories or ())
    return any(line in shown for line in stored if len(line) >= SHORTEST_LINE)
