"""Copy examples/ to a scratch home, and connect the official MCP SDK's client to it."""

import os
import shutil
import tempfile
import unittest
from pathlib import Path

from mcp import Client, StdioServerParameters

ROOT = Path(__file__).resolve().parents[2]
BRIDGE = Path(os.environ.get("ORG_MCP_BUILD", ROOT / "target/release")) / "org-mcp"
PACK = "org-headline://tasks.org#Trip to Lisbon/Pack"


class BridgeTest(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        self.home = Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, self.home)
        self.notes = shutil.copytree(ROOT / "examples", self.home / "notes")

    def client(self, *options, mode="auto"):
        emacs = os.environ.get("EMACS", "emacs")
        server = StdioServerParameters(
            command=str(BRIDGE),
            args=["--headless", "--emacs", emacs, "--allow", str(self.notes), *options],
            env={"HOME": str(self.home)},
        )
        return Client(server, mode=mode, read_timeout_seconds=120)
