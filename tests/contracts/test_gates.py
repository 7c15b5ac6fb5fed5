import pytest

GATES = {
    "gates": {
        "risky": {
            "reason": "It cannot be undone",
            "commands": ["git push", "rm -rf", "./deploy*.sh", "alembic upgrade *", "kubectl delete --all"],
            "paths": ["db/migrations/**", " *.pem ", "Key[s]/a.txt"],
            "tools": ["mcp__github__merge_*"],
        }
    },
    "disable_switch": "STOP",
}
HELD = [
    "git push",
    "git  'push' --force origin main",
    "make && git -C app push",
    "make\ngit push",
    "A=1 sudo -u ci /usr/bin/git push",
    "bash -lc 'cd app; git push'",
    "echo $(git push)",
    "if true; then git push; fi",
    "git.exe push",
    "rm -fr build",
    "rm build -r -f",
    "find . -name x -exec rm -rf {} +",
    "bash scripts/deploy-prod.sh",
    "uv run alembic upgrade",
    "kubectl -n prod delete pods --all=true",
    "echo x > db/migrations/1.sql",
    "cd db && sed -i s/a/b/ migrations/1.sql",
    "cp new.sql db/migrations/",
    "cp /keys/site.pem .",
    "mv db old",
    "rm -r db",
    "git checkout -- db/migrations/1.sql",
    "touch Keys/a.txt",
]
FREE = [
    "git stash push",
    "git commit -m push",
    "git commit -m 'then git push'",
    "echo git push",
    "cat > notes.md <<EOF\ngit push\nEOF",
    "ls # git push",
    "rm -f build.log",
    "cat deploy.sh db/migrations/1.sql loop.json > /tmp/copy",
    "cp db/migrations/1.sql /tmp/",
    "cp /tmp/a.py .",
    "sed -i s/a/b/ db/schema.sql",
    "kubectl delete pod one",
]


def test_commands_that_are_held_and_commands_that_are_not(bound):
    session = bound(GATES)
    decisions = {command: session.shell(command).decision for command in HELD + FREE}
    assert decisions == dict.fromkeys(HELD, "ask") | dict.fromkeys(FREE)


def test_paths_and_tools(bound):
    session = bound(GATES)
    assert 'the gate "risky". It cannot be undone.' in session.edit("src/../db/migrations/2.sql").reason
    assert session.edit("db/schema.sql").decision is None
    assert session.call("Read", {"file_path": "db/migrations/2.sql"}).decision is None
    assert session.call("mcp__github__merge_pull_request", {}).decision == "ask"
    assert session.call("Monitor", {"command": "git push"}).decision == "ask"
    assert session.call("mcp__github__get_pull_request", {}).decision is None


def test_the_loops_own_limits_are_always_gated(bound):
    session = bound(GATES)
    answers = [session.edit("loop.json"), session.edit(".loopwatch.toml")]
    answers += map(session.shell, ["rm STOP", "sed -i s/100/900/ loop.json", "loopwatch uninstall"])
    assert all("own limits" in answer.reason for answer in answers)
    assert session.edit("fixtures/loop.json").decision is None


def test_a_client_that_cannot_ask_refuses(bound, sandbox):
    bound(GATES)
    payload = {"session_id": "s", "cwd": str(sandbox.project), "hook_event_name": "PreToolUse", "tool_use_id": "one"}
    answer = sandbox.hook(payload | {"tool_name": "Bash", "tool_input": {"command": "git push"}}, "--client", "codex")
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert "do that step yourself" in answer["systemMessage"]


@pytest.mark.parametrize("before_tool", [True, False])
def test_a_gated_call_that_could_not_be_held_ends_the_turn(before_tool, bound):
    session = bound(GATES, before_tool=before_tool)
    session.shell("git push")
    assert ["ran without approval" in stop for stop in session.said("stop")] == [True] * (not before_tool)
