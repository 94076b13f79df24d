"""The Spring Boot recipe, with Nacos's own Java client in the instances and in the caller that subscribes to them."""

from ..spring import deploy
from . import server

RECIPES = (deploy.RECIPE,)
TESTS = deploy.tests("nacos", deploy.Registry("nacos", server.install, server.start, unhealthy_once_left=[]))
