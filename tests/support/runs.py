"""Small runs through the command line, with a shell command as the agent."""

import json
import os
import subprocess
import time

from harness.store.folder import RunFolder
from tests.support.cli import command_line, report, run_cli
from tests.support.provider import KEYS

MODEL = "openai/scripted"
PRICES = {MODEL: {"input": 1000, "output": 0, "cache_read": 0, "cache_write": 0}}  # A call costs 1 to 1.1 USD.


def calling_agent(calls=1):
    """Sends its prompt this many times, and answers with the last reply."""
    return f"""python3 -I -S - <<'AGENT'
import json, os, socket
said = {{"role": "user", "content": open("prompt.txt").read()}}
body = json.dumps({{"model": os.environ["ATM_MODEL"], "messages": [said]}})
for _ in range({calls}):
    line = socket.create_connection(("127.0.0.1", int(os.environ["ANTHROPIC_BASE_URL"].split(":")[2])))
    key = os.environ["OPENAI_API_KEY"]
    head = f"POST /v1/chat/completions HTTP/1.0\\r\\nx-api-key: {{key}}\\r\\nContent-Length: {{len(body)}}"
    line.sendall(f"{{head}}\\r\\n\\r\\n{{body}}".encode())
    reply = json.loads(line.makefile().read().split("\\n\\n", 1)[1])
print(reply["choices"][0]["message"]["content"])
AGENT"""


def number_asked(received):
    return int(received.conversation.messages[-1].text.rpartition("Say ")[2].partition(".")[0])


class Experiment:
    """A run folder and its flags. Question n says "Say n.", and its answer is n."""

    def __init__(self, folder, archive, questions=3, **flags):
        self.out = folder / "run"
        self.folder = RunFolder(folder / "run")
        rows = [{"id": f"q{n}", "question": f"Say {n}.", "answer": str(n), "qtype": "number"} for n in range(questions)]
        (folder / "questions.json").write_text(json.dumps(rows))
        (folder / "prices.json").write_text(json.dumps(PRICES))
        self.flags = {
            "data": archive,
            "questions": folder / "questions.json",
            "prices": folder / "prices.json",
            "out": self.out,
            "agent_command": "echo 1",
            "judge": "none",
            "sandbox": "local",
            "retry_wait": 0.001,
        } | flags

    def using(self, provider, calls=1):
        self.flags |= {"model": MODEL, "base_url": provider.base_url(MODEL), "agent_command": calling_agent(calls)}
        return self

    def run(self, **flags):
        return run_cli("run", **self.flags | flags)

    def start(self, **flags):
        words = command_line("run", **self.flags | flags)
        return subprocess.Popen(words, env=os.environ | KEYS, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def arm(self):
        (arm,) = report(self.out)["arms"]
        return arm

    def statuses(self):
        return [trial["status"] for trial in self.arm()["trials"]]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    value = condition()
    while not value:
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
        value = condition()
    return value
