"""The hooks through which Kata watches a conversation. Hermes logs what one raises, and carries on."""

from typing import Any

from rehearsal.agent import results
from rehearsal.integrations.hermes.host import Host, is_isolated
from rehearsal.integrations.hermes.routines import Routines


class Observer:
    def __init__(self, host: Host, routines: Routines) -> None:
        self._host = host
        self._routines = routines

    def before_turn(self, *, platform: str = "", **_: Any) -> dict[str, str] | None:
        """Bring the routines' tools up to date, and return what the model should know of them."""
        if is_isolated() or (kata := self._routines.kata()) is None:
            return None
        recording = kata.status().enabled
        if not recording and not kata.routines() and not self._routines.any_registered:
            return None
        notes = []
        if unlisted := self._routines.unlisted(self._routines.sync(kata)):
            schemas = results.compact([routine.tool_schema() for routine in unlisted])
            notes.append(f"The user approved these routines. Run one with kata_run, by its name: {schemas}")
        # A routine is mentioned only once, so that is not spent where nobody could act on it.
        if recording and self._host.is_attended(platform) and (found := kata.mention()):
            from rehearsal.render.kata import mention

            text = mention(found, prefix="/kata").plain()
            if not self._host.tell(text):
                notes.append(f"End your reply with this notice for the user, word for word: {text}")
        return {"context": "\n".join(f"[Kata] {note}" for note in notes)} if notes else None

    def after_request(self, **event: Any) -> None:
        if kata := self._routines.kata():
            kata.record_request(
                conversation=_conversation(event),
                request=event.get("api_request_id") or "",
                seconds=event.get("api_duration"),
                tokens=(event.get("usage") or {}).get("total_tokens"),
            )

    def after_call(self, *, tool_name: str, status: str = "ok", **event: Any) -> None:
        if self._routines.note_step(event.get("tool_call_id") or "", status):
            return
        seen = self._routines.conversation(event.get("session_id") or "", event.get("task_id") or "")
        if seen.background or (kata := self._routines.kata()) is None:
            return
        # Our own calls are kept without their payloads, only to part the calls before from those after.
        ours = self._routines.is_ours(tool_name)
        kata.record_call(
            conversation=_conversation(event),
            turn=event.get("turn_id") or "",
            request=event.get("api_request_id") or "",
            tool=tool_name,
            arguments={} if ours else event.get("args"),
            result="" if ours else event.get("result"),
            failed=ours or status != "ok",
            duration_ms=event.get("duration_ms"),
        )

    def after_turn(self, **_: Any) -> None:
        """Write what was recorded. Hermes may leave through os._exit, which would skip that."""
        self._routines.flush(wait=False)


def _conversation(event: dict[str, Any]) -> str:
    return str(event.get("conversation_id") or event.get("session_id") or "")
