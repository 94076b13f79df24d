"""Echoes each request's body after 250 to 350 ms."""

import random
import time


def wsgi(environ, start_response):
    body = environ["wsgi.input"].read()
    time.sleep(random.uniform(0.25, 0.35))
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
