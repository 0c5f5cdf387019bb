"""What Remit answers with."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

State = Literal[
    "committed",
    "denied",
    "pending_approval",
    "executing",
    "accepted",
    "unknown",
    "partial",
    "rejected",
    "failed_before_effect",
]


@dataclass(frozen=True)
class Task:
    id: str
    contract: str = field(repr=False)
    """For the agent's host. Keep it from the model."""
    expires_at: datetime

    @classmethod
    def parse(cls, text: str) -> "Task":
        task = json.loads(text)
        return cls(task["task"], task["contract"], datetime.fromisoformat(task["expires_at"].replace("Z", "+00:00")))


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool
    reversible: bool
    may_wait: bool
    """Its outcome may come later, from an approver or from its system."""


@dataclass(frozen=True)
class Reason:
    code: str
    rule: str
    message: str
    """What an honest agent should do next."""


@dataclass(frozen=True)
class Outcome:
    state: State
    action: str | None
    replayed: bool
    """This is an earlier proposal's outcome, and nothing was done again."""
    result: dict[str, Any] | None
    """A number with a fraction is a `Decimal`."""
    reason: Reason | None
    text: str = field(repr=False)
    """The whole outcome as JSON, for a model."""
    retry_after_s: int | None = None
    """Its system has asked Remit to slow down for so long. Remit itself tries a `pending_approval` action again."""
    needs_operator: bool = False
    """It is `unknown` or `accepted`, and only an operator can settle it."""

    @classmethod
    def parse(cls, text: str) -> "Outcome":
        outcome = json.loads(text, parse_float=Decimal)
        why = outcome.get("reason")
        reason = Reason(why["code"], why["rule"], why["message"]) if why else None
        return cls(
            state=outcome["state"],
            action=outcome.get("action"),
            replayed=outcome["replayed"],
            result=outcome.get("result"),
            reason=reason,
            text=text,
            retry_after_s=outcome.get("retry_after_s"),
            needs_operator=outcome.get("needs_operator", False),
        )

    @property
    def is_final(self) -> bool:
        return self.state not in ("pending_approval", "executing", "accepted", "unknown")
