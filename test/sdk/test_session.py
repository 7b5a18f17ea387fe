"""Use the bridge through the official MCP SDK, and read the TOML configuration that it prints."""

import json
import subprocess
import tomllib

from harness import BRIDGE, PACK, BridgeTest


class SessionTest(BridgeTest):
    async def test_list_read_and_edit_with_and_without_a_handshake(self):
        for mode, item in [("legacy", "charger"), ("auto", "walking shoes")]:
            with self.subTest(mode):
                async with self.client(mode=mode) as client:
                    await self.list_read_and_edit(client, item)

    async def list_read_and_edit(self, client, item):
        listed = await client.list_tools()
        self.assertIn("org-edit-body", [tool.name for tool in listed.tools])

        prompt = await client.get_prompt((await client.list_prompts()).prompts[0].name)
        self.assertIn("org-get-agenda", prompt.messages[0].content.text)

        resource = await client.read_resource("org-id://lisbon-trip")
        self.assertIn(f"- [ ] {item}", json.loads(resource.contents[0].text)["content"])

        edit = {"resourceUri": PACK, "oldBody": f"[ ] {item}", "newBody": f"[X] {item}"}
        result = await client.call_tool("org-edit-body", edit)
        self.assertTrue(result.structured_content["saved"])
        self.assertIn(f"- [X] {item}\n", (self.notes / "tasks.org").read_text())

        again = await client.call_tool("org-edit-body", edit)
        self.assertTrue(again.is_error)
        self.assertEqual(again.structured_content["error"]["code"], "TEXT_NOT_FOUND")

    def test_the_configuration_for_codex_is_toml(self):
        socket = '/it\'s "my" \\ caf\u00e9 \t\x7f'
        printed = subprocess.run(
            [BRIDGE, "--socket", socket, "config", "codex"], capture_output=True, check=True
        )
        server = tomllib.loads(printed.stdout.decode())["mcp_servers"]["org-mcp"]
        self.assertEqual(server, {"command": str(BRIDGE), "args": ["--socket", socket, "--brief"]})
