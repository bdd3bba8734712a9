"""Serving the browser app to this machine alone."""

import contextlib
import dataclasses
import gc
import os
import socket
import threading
import webbrowser
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from typing import Any

from tipwatch import abm, ml
from tipwatch.cli import user_code
from tipwatch.core.errors import InputError

HOST, APP = "127.0.0.1", "tipwatch.visualization.app"
type Application = Callable[[Any, Any, Any], Awaitable[None]]


def reserve(port: int) -> socket.socket:
    """A socket that listens on this port of the loopback address, or on any free one for 0."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise InputError(f"Cannot listen on port {port} ({cause}); choose another with --port.") from None
    # A frame is several small messages, and holding them back to merge them would cost 40 ms each time.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def offered_network(graph: Any, path: Path | None, *, largest_component: bool, **how: Any) -> Any:
    """The graph read from a file, with the code that reads it, if the invasion can be played on it and drawn."""
    abm.networks.as_source(graph)

    from tipwatch.visualization.app.networks import OwnNetwork, check_drawable
    from tipwatch.visualization.app.recording import call_code, public

    check_drawable(len(graph), graph.number_of_edges())
    code = call_code(public("files.read_network"), str(path), **how)
    code = call_code(public("abm.largest_component"), code) if largest_component else code
    return OwnNetwork(dataclasses.replace(code, value=graph), graph.name)


def open_rules(references: list[str]) -> list[abm.Rule]:
    """The user's update rules."""
    rules = [user_code.load(reference) for reference in references]
    for reference, rule in zip(references, rules, strict=True):
        if not isinstance(rule, abm.Rule):
            raise InputError(f"{reference} is no update rule; put @abm.update_rule above its definition.")
        if rule.name in (*abm.RULES, "newcomers") or sum(str(other) == rule.name for other in rules) > 1:
            raise InputError(f"Another rule is called {rule.name} too; rename the function.")
    return rules


def open_own_model(reference: str, parameters: dict[str, Any], *, horizon: int, **conditions: str | None) -> Any:
    """The user's Mesa model, with the conditions that are named in its file."""
    model_class = user_code.load_model(reference)
    loaded = {role: name and user_code.load_condition(name, model=reference) for role, name in conditions.items()}

    from tipwatch.visualization.app.own_model.run import OwnModel

    return OwnModel.tried(model_class, parameters, horizon=horizon, **loaded)


def open_models(paths: list[Path]) -> dict[str, Any]:
    """The saved classifier and detector, under those names."""
    models: dict[str, Any] = {}
    for path in paths:
        model = ml.load(path)
        if not isinstance(model, ml.Classifier | ml.TippingDetector):
            raise InputError(
                f"{path} holds a forecaster, which the app trains itself; give a classifier or a detector."
            )
        kind = "classifier" if isinstance(model, ml.Classifier) else "detector"
        if models.setdefault(kind, model) is not model:
            raise InputError(f"{path} is a second {kind}; give --model at most one classifier and one detector.")
    return models


def serve(listener: socket.socket, given: dict[str, Any], *, open_browser: bool) -> None:
    """Serve until interrupted."""
    # What the imports make lives as long as the server. Searching it for garbage slows the start and stalls frames.
    gc.disable()
    import uvicorn

    from tipwatch.visualization.app import site

    # Solara's server looks for its app when it is imported.
    os.environ["SOLARA_APP"] = APP
    site.set_up_server(production=True)
    from solara.server.starlette import app

    gc.freeze()
    gc.enable()
    site.given.update(given)
    address = f"http://{HOST}:{listener.getsockname()[1]}{'/your-model' * ('model' in given)}"
    print(f"The app is at {address}. Press Ctrl-C to stop it.", flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    # No network can fail between the two ends, so a late answer to a ping would only drop a page on a busy machine.
    # Nor is there any need to compress frames.
    config = uvicorn.Config(
        local_pages_only(leading_back(app, site.PAGES)),
        log_level="error",
        ws_ping_interval=None,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=2,
    )
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run(sockets=[listener])


def leading_back(application: Application, paths: Collection[str]) -> Application:
    """Send a browser that asks for an unknown page to the first one."""
    from starlette.datastructures import Headers
    from starlette.responses import RedirectResponse

    async def guided(scope: Any, receive: Any, send: Any) -> None:
        is_visit = scope["type"] == "http" and "text/html" in Headers(scope=scope).get("accept", "")
        is_lost = is_visit and f"/{scope['path'].strip('/')}" not in paths
        await (RedirectResponse("/") if is_lost else application)(scope, receive, send)

    return guided


def local_pages_only(application: Application) -> Application:
    """Turn away what other websites send: a browser lets any of its open pages connect to this machine."""
    from starlette.datastructures import Headers
    from starlette.responses import PlainTextResponse

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            host = headers.get("host", "")
            same_origin = headers.get("origin") in (None, f"http://{host}")
            if not (same_origin and host.partition(":")[0] in (HOST, "localhost")):
                if scope["type"] == "websocket":
                    return await send({"type": "websocket.close"})
                return await PlainTextResponse(f"Open the app at {HOST} or localhost.", 403)(scope, receive, send)
        await application(scope, receive, send)

    return guarded
