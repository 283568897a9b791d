"""`claude` agents: Anthropic's Claude Code, in either role."""

import json
from pathlib import Path
from typing import Any, ClassVar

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

_OPTIONS = (
    *("--print", "--output-format", "stream-json", "--verbose", "--no-session-persistence"),
    *("--safe-mode", "--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands"),
    "--exclude-dynamic-system-prompt-sections",  # so that trials share a cached system prompt
)
_WORKER_OPTIONS = ("--tools", "Bash,Read,Edit,Write")
_ADVISOR_OPTIONS = ("--tools", "")
_SWITCHES = (
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",  # or `@name` in a context would bring in that file
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",  # its first result is then its last
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS",  # on commits and pull requests, sent with every call
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    # After a refusal it would ask for another model, and the gateway would call the same one.
    "CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK",
    "CLAUDE_CODE_NO_MODEL_FALLBACK",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
)
# Each ends a call after minutes of silence, which the gateway may need for an outage.
_IDLE_TIMERS = (
    "API_FORCE_IDLE_TIMEOUT",
    "CLAUDE_ENABLE_BYTE_WATCHDOG",
    "CLAUDE_ENABLE_STREAM_WATCHDOG",
)


class Claude(CodingAgent):
    """Runs Claude Code with `--print`, without the user's own settings."""

    product = CliSpec(
        title="Claude Code",
        command="claude",
        package="@anthropic-ai/claude-code",
        program_in_package="claude",
        version_pattern=r"(\S+) \(Claude Code\)",
        machine_settings=Path("/etc/claude-code"),
        hook_variable="CLAUDE_ENV_FILE",
    )
    permissions: ClassVar[tuple[str, ...]] = ("--dangerously-skip-permissions",)

    def shell_call(self, command: str) -> tuple[str, dict[str, Any]]:
        return "Bash", {"command": command}

    def prepare(self, session: AgentSession, box: Sandbox) -> tuple[list[str], dict[str, str]]:
        upstream = session.model.upstream
        tools = _WORKER_OPTIONS + self.permissions if self.has_tools else _ADVISOR_OPTIONS
        arguments = [*_OPTIONS, *tools, f"--model={known_name(upstream.config)}"]
        if not self.has_tools and session.context.stable:
            # It marks the system prompt for the cache, but no place inside the first message.
            opening = box.home / "opening.md"
            opening.write_text(session.context.stable, encoding="utf-8")
            arguments += ["--append-system-prompt-file", str(opening)]
        if effort := upstream.config.reasoning_effort:
            arguments.append(f"--effort={effort}")
        numbers = {
            **dict.fromkeys(_SWITCHES, 1),
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": upstream.max_output_tokens,
            "CLAUDE_CODE_MAX_CONTEXT_TOKENS": upstream.context_tokens,
            "CLAUDE_CODE_AUTO_COMPACT_WINDOW": upstream.context_tokens,
            "CLAUDE_CODE_MAX_RETRIES": RETRIES,
            "API_TIMEOUT_MS": CALL_TIMEOUT_MS,
            "BASH_MAX_TIMEOUT_MS": round(session.role.timeout * 1000),  # for a long experiment
        }
        variables = {name: str(value) for name, value in numbers.items() if value}
        return arguments, variables | dict.fromkeys(_IDLE_TIMERS, "0")

    def prompt(self, session: AgentSession) -> str:
        return session.context.text if self.has_tools else session.context.rest

    def read_event(self, event: Any, events: EventLog) -> None:
        match event:
            case {"type": "assistant", "error": str()}:
                pass  # the program's words for a failed call, which its result repeats
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                for block in blocks:
                    _read_model_block(block, events)
            case {"type": "user", "message": {"content": list(blocks)}}:
                events.note("output", _text_of(blocks))
                events.acted()
            case {"type": "system", "subtype": "compact_boundary"}:
                events.note("agent", "the conversation was compacted")
            case {"type": "result", "is_error": False}:
                events.end()
            case {"type": "result"}:  # even if its subtype is `success`
                said = event.get("result") or event.get("errors") or event.get("subtype")
                events.end(failure=str(said))


def _read_model_block(block: Any, events: EventLog) -> None:
    match block:
        case {"type": "text", "text": str(text)}:
            events.say(text)
        case {"type": "thinking", "thinking": str(text)}:
            events.note("reasoning", text)
        case {"type": "tool_use", "name": "Bash", "input": {"command": str(command)}}:
            events.note("command", command)
        case {"type": "tool_use", "name": str(name), "input": arguments}:
            events.note(name, json.dumps(arguments, ensure_ascii=False, indent=1))


def _text_of(content: Any) -> str:
    match content:
        case str(text) | {"text": str(text)}:
            return text
        case {"content": inner}:
            return _text_of(inner)
        case list(blocks):
            return "\n".join(map(_text_of, blocks))
    return ""
