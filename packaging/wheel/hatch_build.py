"""Gives hatchling what differs from one wheel to the next. scripts/release sets the variables."""

import os
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface


class CrateMetadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata.update(version=os.environ["VERSION"], description=os.environ["DESCRIPTION"])


class PlatformTag(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        arch = os.environ["WHEEL_ARCH"]
        # The binary is static, so one wheel serves both C libraries.
        build_data.update(pure_python=False, tag=f"py3-none-manylinux_2_17_{arch}.musllinux_1_1_{arch}")
