"""llama.cpp as a peer: a `llama-server` of our own, behind a socket file, given the reference's tokens."""

import atexit
import http.client
import json
import socket
import subprocess
import sys
import tempfile
import time
from typing import Any

from reference.language_model import LanguageModel

SLOTS = 16
"""How many sentences it translates at once."""
TOKENS_PER_SLOT = 1024


class Server:
    def __init__(self, gguf: str, model: LanguageModel, threads: int) -> None:
        self.model = model
        self.folder = tempfile.TemporaryDirectory()
        self.address = f"{self.folder.name}/llama.sock"
        flags = ["--model", gguf, "--host", self.address, "--threads", threads, "--parallel", SLOTS, "--ctx-size", SLOTS * TOKENS_PER_SLOT]
        self.process = subprocess.Popen(["llama-server", *map(str, flags)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        atexit.register(self.stop)
        while not self.is_ready():
            if self.process.poll() is not None:
                sys.exit(f"llama-server cannot serve {gguf}")
            time.sleep(0.1)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def ask(self, path: str, body: object = None) -> Any:
        connection = http.client.HTTPConnection("localhost")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.connect(self.address)
            connection.request("POST" if body else "GET", path, json.dumps(body) if body else None)
            return json.load(connection.getresponse())

    def is_ready(self) -> bool:
        try:
            return bool(self.ask("/health").get("status") == "ok")
        except OSError:
            return False

    def translate(self, texts: list[str], _batch: int) -> list[str]:
        """It keeps no prompt, or a sentence that is timed twice would be read only once."""
        greedy = {"temperature": 0, "samplers": ["top_k"], "top_k": 1}
        ending = {"stop": ["\n"], "n_predict": max(map(self.model.cap, texts))}
        answers = self.ask("/completion", {"prompt": [self.model.encode(text) for text in texts], "cache_prompt": False} | greedy | ending)
        return [answer["content"].strip() for answer in (answers if isinstance(answers, list) else [answers])]
