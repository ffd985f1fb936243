"""The server, as `door.py` starts it: a repository and sockets as arguments, its key on stdin."""

import asyncio
import os
import socket
import sys
from pathlib import Path

import msgspec
import uvicorn

from codecouncil.dashboard.access import Access
from codecouncil.dashboard.app import Site
from shared.paths import Repo

IDLE_SECONDS = 300.0


async def serve(repo: Repo, listeners: list[socket.socket], access: Access) -> None:
    site = Site(repo, access)
    config = uvicorn.Config(
        site.app, log_level="error", lifespan="off", ws="none", server_header=False
    )
    server = uvicorn.Server(config)
    serving = asyncio.create_task(server.serve(listeners))
    answered = -1
    while not serving.done():
        state = server.server_state
        server.should_exit = answered == state.total_requests and not state.connections
        answered = state.total_requests
        await asyncio.wait([serving], timeout=IDLE_SECONDS)
    serving.result()


if __name__ == "__main__":
    root, *descriptors = sys.argv[1:]
    sockets = [socket.socket(fileno=int(descriptor)) for descriptor in descriptors]
    with asyncio.Runner() as runner:
        given = msgspec.json.decode(sys.stdin.readline(), type=Access)
        runner.get_loop().add_reader(0, os._exit, 0)  # it closes however the council dies
        runner.run(serve(Repo(Path(root)), sockets, given))
