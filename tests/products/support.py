"""A run on a short conversation, with a product's file."""

from tests.support.memory_model import day_taught, write_conversation
from tests.support.runs import Experiment

ASK = """
import json, os, urllib.request

def ask(text):
    body = json.dumps({"model": os.environ["ATM_MODEL"], "messages": [{"role": "user", "content": text}]}).encode()
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
"""
# It appends, so a second run over half of a store would keep some items twice.
ASKS_ABOUT_EACH_ITEM = f"""ingest = '''python3 -uIS - >> ~/kept <<'PROGRAM'{ASK}
for item in open("memory/items.jsonl"):
    reply = ask(item)
    if not reply.startswith("About"):
        raise SystemExit(reply)
    print(reply)
PROGRAM'''"""


class ProductRun(Experiment):
    def __init__(self, folder, product=None, days=3, **flags):
        super().__init__(folder, write_conversation(folder, days), **flags)
        self.flags |= {"questions": None, "memory": "native"}
        self.file = folder / "mine.toml"
        if product is not None:
            self.describe(product)
            self.flags["memory"] = self.file

    def describe(self, product):
        self.file.write_text(f"format = 1\n{product}\n")

    def with_shell_agent(self, provider):
        self.using(provider).flags |= {"agent": "shell", "agent_command": None}
        return self

    def answers(self):
        return [trial["answer"] for trial in self.arm()["trials"]]

    def reason(self):
        return self.arm()["trials"][0]["reason"]


def days_taught(provider):
    """The day of each session of ingestion that was begun."""
    openings = (call for call in provider.calls if not any(said.calls for said in call.conversation.messages))
    return list(filter(None, map(day_taught, openings)))
