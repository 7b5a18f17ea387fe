"""Call every listed tool once through the official MCP SDK, and check its effect."""

import json

from harness import PACK, BridgeTest

TASKS = "org-headline://tasks.org"
TRIP = "org-id://lisbon-trip"
DAILY = "daily/2031-03-03.md"
INIT = """(setq org-capture-templates '(("i" "Inbox" entry (file+headline "~/notes/tasks.org" "Inbox") "* TODO %?"))
      org-agenda-custom-commands '(("w" "Waiting" todo "WAIT"))
      org-mcp-daily "diary.org")"""

# Each row holds a tool, its arguments, and text that its reply must hold.
READS = [
    ("org-get-allowed-files", {"list": True}, DAILY),
    ("org-search", {"query": "which shoes should I pack"}, "walking shoes"),
    ("org-read", {"uris": [PACK, "[[id:lisbon-notes]]"], "budget": 4000}, "tram 28"),
    ("org-read-file", {"file": DAILY, "from_line": 6, "to_line": 6}, "# Monday"),
    ("org-read-outline", {"file": "tasks.org"}, "Book the night train"),
    ("org-read-headline", {"uri": PACK}, "walking shoes"),
    ("org-read-by-id", {"uuid": "lisbon-notes"}, "tram 28"),
    ("query_structure", {"filepath": DAILY, "query": {"type": "blocks"}}, "north window"),
    ("org-get-todo-config", {"file": "tasks.org"}, "CANCELLED"),
    ("org-get-tag-config", {}, "travel"),
    ("org-grep", {"pattern": "pastéis"}, "Food"),
    ("org-query", {"todo": ["NEXT"], "tags": ["travel"]}, "Book the night train"),
    ("org-get-agenda", {"view": "day", "date": "2031-03-07"}, "Book the night train"),
    ("org-get-agenda-config", {}, "Waiting"),
    ("org-get-links", {"uri": TRIP}, "What to see on"),
    ("org-context", {}, "weekday"),
    ("org-find-tagged-ancestor", {"uri": PACK, "tag": "travel"}, TRIP),
]

# Each row holds a tool, its arguments, a file, and text that it must put into that file.
WRITES = [
    (
        "org-edit-body",
        {"resourceUri": PACK, "oldBody": "[ ] charger", "newBody": "[X] charger"},
        "tasks.org",
        "Pack [2/3]",
    ),
    (
        "patch_content",
        {
            "filepath": DAILY,
            "operation": "append",
            "target_type": "heading",
            "target": "Todos",
            "content": "- [ ] Post the letter",
        },
        DAILY,
        "- [x] Buy stamps\n- [ ] Post the letter\n",
    ),
    (
        "patch_content_v2",
        {
            "filepath": DAILY,
            "operation": {
                "type": "update_frontmatter",
                "update_frontmatter": {"changes": {"set": {"mood": "glad"}}},
            },
        },
        DAILY,
        "mood: glad # one word",
    ),
    (
        "org-update-todo-state",
        {"uri": f"{TASKS}#Book the night train", "new_state": "DONE"},
        "tasks.org",
        "** DONE Book the night train",
    ),
    (
        "org-add-todo",
        {"title": "Buy a map", "todo_state": "TODO", "parent_uri": TRIP},
        "tasks.org",
        "** TODO Buy a map",
    ),
    (
        "org-edit-headline",
        {"uri": f"{TASKS}#Buy a map", "priority": "A"},
        "tasks.org",
        "** TODO [#A] Buy a map",
    ),
    (
        "org-set-planning",
        {"uri": PACK, "scheduled": "2031-03-06"},
        "tasks.org",
        "SCHEDULED: <2031-03-06 Thu>",
    ),
    (
        "org-refile-headline",
        {"uri": f"{TASKS}#Ask the landlord about the boiler", "target_parent_uri": f"{TASKS}#Home"},
        "tasks.org",
        "roofer\n** TODO Ask the landlord about the boiler",
    ),
    (
        "org-archive-subtree",
        {"uri": f"{TASKS}#Book the night train"},
        "tasks.org_archive",
        "* DONE Book the night train",
    ),
    (
        "org-delete-subtree",
        {"uri": "org-headline://lisbon.org#Walks", "current_title": "Walks"},
        "lisbon.org",
        "[the trip]].\n\n* Food",
    ),
    (
        "org-create-note",
        {"file": "trips/porto.org", "title": "Porto"},
        "trips/porto.org",
        "#+title: Porto",
    ),
    ("org-daily", {"date": "2031-03-04", "text": "Rain"}, "diary.org", "Tuesday\nRain\n"),
    (
        "org-capture",
        {"template": "i", "text": "Find the suitcase"},
        "tasks.org",
        "** TODO Find the suitcase",
    ),
    (
        "org-clock",
        {"action": "log", "uri": PACK, "start": "2021-03-01 09:00", "end": "2021-03-01 09:45"},
        "tasks.org",
        "=>  0:45",
    ),
    (
        "org-move-note",
        {"uri": "lisbon.org", "to": "trips/lisbon.org"},
        "trips/lisbon.org",
        "#+title: Lisbon",
    ),
    (
        "org-replace",
        {"tag": "travel", "replacement": "trips"},
        "tasks.org",
        ":trips:",
    ),
]


class EveryToolTest(BridgeTest):
    def text(self, name):
        path = self.notes / name
        return path.read_text() if path.exists() else ""

    async def test_every_listed_tool(self):
        (self.home / "init.el").write_text(INIT)
        async with self.client("--load", "~/init.el") as client:
            uncalled = {tool.name for tool in (await client.list_tools()).tools}

            async def call(tool, arguments):
                uncalled.remove(tool)
                result = await client.call_tool(tool, arguments)
                self.assertFalse(result.is_error, f"{tool}: {result.content[0].text}")
                return result.content[0].text

            for tool, arguments, expected in READS:
                self.assertIn(expected, await call(tool, arguments), tool)

            uncalled.remove("org-show")
            headless = await client.call_tool("org-show", {"uri": PACK})
            self.assertIn("EMACS_UNAVAILABLE", headless.content[0].text)

            for tool, arguments, name, expected in WRITES:
                self.assertNotIn(expected, self.text(name), tool)
                await call(tool, arguments)
                self.assertIn(expected, self.text(name), tool)

            await call("org-delete-note", {"file": "trips/porto.org"})
            self.assertFalse((self.notes / "trips/porto.org").exists())

            before = self.text("tasks.org")
            calls = [
                {"tool": "org-add-todo", "arguments": {"title": "Garden", "parent_uri": TASKS}},
                {"tool": "org-add-todo", "arguments": {"title": "Beans", "parent_uri": "$0.uri"}},
            ]
            batch = json.loads(await call("org-batch", {"calls": calls}))
            self.assertRegex(self.text("tasks.org"), r"(?s)\n\* Garden\n.*\n\*\* Beans\n")
            await call("org-undo", {"change": batch["change"]})
            self.assertEqual(self.text("tasks.org"), before)

            self.assertEqual(uncalled, set(), "Add a call for each new tool")
