"""`codex` agents: OpenAI's Codex, in either role."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from orchestrator.agents.coding_agent import (
    CALL_TIMEOUT_MS,
    RETRIES,
    CliSpec,
    CodingAgent,
    EventLog,
)
from orchestrator.agents.session import AgentSession
from orchestrator.gateway.model_data import known_name
from sandbox import Sandbox

_MANIFEST = "codex-package.json"
_FEATURES_OFF = (
    *("apps", "plugins", "hooks", "skill_mcp_dependency_install", "tool_suggest"),
    *("goals", "image_generation"),
    *("daemon_updates", "in_app_updates"),
    *("enable_request_compression", "unbounded_connection_retries"),
)
_TOOL_FEATURES = ("shell_tool", "view_image", "sleep_tool")


def _files_of(program: Path) -> list[Path]:
    package = program.parent.parent
    if (package / _MANIFEST).is_file():
        files = [package / _MANIFEST, *package.glob("bin/*"), *package.glob("codex-path/*")]
    else:
        files = [program, program.with_name("codex-code-mode-host")]
    return [file for file in files if file.is_file()]


class Codex(CodingAgent):
    """Runs `codex exec`, without the user's own settings."""

    product = CliSpec(
        title="Codex",
        command="codex",
        package="@openai/codex",
        program_in_package="vendor/*/*/codex",
        version_pattern=r"codex-cli (\S+)",
        machine_settings=Path("/etc/codex"),
        files=_files_of,
    )

    def shell_call(self, command: str) -> tuple[str, dict[str, Any]]:
        return "exec_command", {"cmd": command}

    def prepare(self, session: AgentSession, box: Sandbox) -> tuple[list[str], dict[str, str]]:
        home = box.home / ".codex"
        home.mkdir()
        settings = "\n".join(_toml_pairs(self._settings(session, box)))
        (home / "config.toml").write_text(settings, encoding="utf-8")
        # Strict, so that a version which has renamed a setting fails rather than ignores it.
        arguments = ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--strict-config"]
        if self.has_tools:
            arguments += ["--dangerously-bypass-approvals-and-sandbox"]  # it is in ours
        else:
            arguments += ["--sandbox", "read-only"]
        return [*arguments, "-"], {"CODEX_HOME": str(home)}

    def _settings(self, session: AgentSession, box: Sandbox) -> dict[str, Any]:
        upstream = session.model.upstream
        features_off = _FEATURES_OFF if self.has_tools else _FEATURES_OFF + _TOOL_FEATURES
        gateway = {
            "name": "sla",
            "base_url": f"{box.gateway_url}/v1",
            "env_key": "OPENAI_API_KEY",
            "wire_api": "responses",
            "request_max_retries": RETRIES,
            "stream_max_retries": RETRIES,
            "stream_idle_timeout_ms": CALL_TIMEOUT_MS,
        }
        return {
            "model": known_name(upstream.config),
            "model_reasoning_effort": upstream.config.reasoning_effort,
            "model_context_window": upstream.context_tokens,
            "model_provider": "sla",
            "model_providers": {"sla": gateway},
            "features": dict.fromkeys(features_off, False),
            "agents": {"enabled": False},
            "approval_policy": "never",
            "web_search": "disabled",
            "project_doc_max_bytes": 0,
            "projects": {str(session.workspace): {"trust_level": "untrusted"}},
            "skills": {
                "include_instructions": False,
                "bundled": {"enabled": False},
                # Unlisted, a candidate's skill would still be loaded by `$name` in the context.
                "config": [
                    {"path": f"{session.workspace}/{path}", "enabled": False}
                    for path in session.request.initial_files
                    if path.endswith("/SKILL.md")
                ],
            },
            "allow_login_shell": False,  # /etc/profile would drop the task's Python from PATH
            "shell_environment_policy": {"exclude": ["OPENAI_API_KEY"]},
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
        }

    def read_event(self, event: Any, events: EventLog) -> None:
        match event:
            case {"type": "item.started", "item": {"command": str(command)}}:
                events.note("command", command)
            case {"type": "item.completed", "item": item}:
                _read_item(item, events)
                events.acted()
            case {"type": "error", "message": str(message)}:
                events.note("warning", message)
            case {"type": "turn.completed"}:
                events.end()
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                events.end(failure=message)


def _read_item(item: Any, events: EventLog) -> None:
    match item:
        case {"type": "agent_message", "text": str(text)}:
            events.say(text)
        case {"type": "reasoning", "text": str(text)}:
            events.note("reasoning", text)
        case {"type": "command_execution", "aggregated_output": str(output), "exit_code": status}:
            events.note("output", f"{output}\n(exit status {status})" if status else output)
        case {"type": "error", "message": str(message)}:
            events.note("warning", message)
        case {"type": str(kind)}:
            events.note(kind, json.dumps(item, ensure_ascii=False))


def _toml_pairs(table: Mapping[str, Any]) -> Iterator[str]:
    return (f"{_toml(key)} = {_toml(value)}" for key, value in table.items() if value is not None)


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(_toml_pairs(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)  # strings, numbers and booleans look the same
