"""A process that carries out tasks: a line of settings in, then a line in and a line out for each task."""

import asyncio
import logging
import os
import queue
import signal
import threading

import orjson

from metafed.errors import presentable
from metafed.settings import Settings
from metafed.store.opening import open_store
from metafed_discovery.lakes.runs import Task
from metafed_discovery.lakes.steps import carry_out


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # Libraries and their child processes get neither end of the conversation.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    settings = Settings.model_validate_json(requests.readline())
    store = open_store(settings.store or "")
    lines: queue.Queue[bytes] = queue.Queue()

    def listen() -> None:
        for line in requests:
            lines.put(line)
        os.killpg(os.getpid(), signal.SIGTERM)  # the parent is gone, or done with this process and its children

    threading.Thread(target=listen, daemon=True).start()
    with asyncio.Runner() as runner:
        while True:
            task = Task.model_validate_json(lines.get())
            reply: dict[str, object]
            try:
                reply = {"next": [each.as_written() for each in runner.run(carry_out(store, settings, task))]}
            except Exception as error:
                reply = {"error": str(presentable(error))}
            replies.write(orjson.dumps(reply) + b"\n")
            replies.flush()


if __name__ == "__main__":
    main()
