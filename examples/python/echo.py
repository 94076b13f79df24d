"""Echoes each request's body: `wsgi` for gunicorn, and `asgi` for uvicorn."""

import asyncio
import signal

stopping = asyncio.Event()


def wsgi(environ, start_response):
    body = environ["wsgi.input"].read()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]


def delay_shutdown():
    """uvicorn's shutdown cuts idle connections, even as a client is reusing one. Let the busy ones leave first."""
    loop, shut_down = asyncio.get_running_loop(), signal.getsignal(signal.SIGTERM)

    def on_term(number, frame):
        stopping.set()
        loop.call_soon_threadsafe(loop.call_later, 1, shut_down, number, None)

    signal.signal(signal.SIGTERM, on_term)


async def asgi(scope, receive, send):
    if scope["type"] == "lifespan":
        delay_shutdown()
        return
    body, more = b"", True
    while more:
        message = await receive()
        body += message.get("body", b"")
        more = message.get("more_body", False)
    # Only this header moves a kept-alive client to another replica.
    headers = [(b"connection", b"close")] if stopping.is_set() else []
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})
