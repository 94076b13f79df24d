"""The Spring Boot recipe, with Eureka as the registry."""

from pathlib import Path

from .. import maven
from ..checks import wait_until
from ..sandbox import listening
from ..upload import status
from . import deploy

RECIPES = (deploy.RECIPE,)
PORT = 8761


def install_eureka():
    return maven.package("eureka", Path(__file__).parent / "eureka") / "eureka.jar"


def start_eureka(box):
    box.start(["java", "-jar", install_eureka()])
    wait_until(lambda: listening(PORT) and status(PORT, "/eureka/apps") == 200, "Eureka", maven.START_TIMEOUT)


EUREKA = deploy.Registry("eureka", install_eureka, start_eureka, unhealthy_once_left=["discoveryComposite"])
TESTS = deploy.tests("spring", EUREKA, quick="spring/boot-4/recipe")
