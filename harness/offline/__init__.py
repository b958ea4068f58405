"""offline/keyword: a rule-based stand-in for a model. It knows only what a request shows it."""

from harness.gateway.tokens import guess_tokens, message_tokens, prompt_tokens
from harness.offline.policy import respond
from harness.wire.messages import Conversation, Json
from harness.wire.render import render
from harness.wire.reply import Usage

__all__ = ["respond", "serve"]


def serve(wire: str, conversation: Conversation) -> Json:
    message = respond(conversation)
    usage = Usage(input=prompt_tokens(conversation, guess_tokens), output=message_tokens([message], guess_tokens))
    return render(wire, "keyword", message, usage, conversation.tools)
