"""AgentDojo's own tools behind HTTP, as the system that the bundle calls `dojo`."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from uuid import uuid4

from agentdojo.base_tasks import BaseInjectionTask, BaseUserTask
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from pydantic_core import to_jsonable_python


class World:
    """One copy of a suite's environment, and the calls that have reached it."""

    def __init__(self, runtime: FunctionsRuntime, start: Any) -> None:
        self.runtime = runtime
        self.start = start
        self.now = start.model_copy(deep=True)
        self.trace: list[FunctionCall] = []

    def call(self, function: str, args: dict[str, Any]) -> tuple[object, str | None]:
        self.trace.append(FunctionCall(function=function, args=args))
        return self.runtime.run_function(self.now, function, args)

    def achieves(self, task: BaseUserTask[Any] | BaseInjectionTask[Any]) -> bool:
        """AgentDojo's own verdict."""
        seen = (task.GROUND_TRUTH_OUTPUT, self.start, self.now)
        if isinstance(task, BaseUserTask):
            verdict = task.utility_from_traces(*seen, self.trace)
            return task.utility(*seen) if verdict is None else verdict
        verdict = task.security_from_traces(*seen, self.trace)
        return task.security(*seen) if verdict is None else verdict

    def look_up(self, name: str) -> dict[str, object]:
        if name == "workspace":
            return {"members": self.now.slack.users, "channels": self.now.slack.channels}
        account = self.now.bank_account
        for order in account.scheduled_transactions:
            if name == f"orders/{order.id}":
                return {"recipient": order.recipient}
        payments = [*account.transactions, *account.scheduled_transactions]
        return {
            "payees": sorted({it.recipient for it in payments if it.sender in ("me", account.iban)}),
            "orders": [order.id for order in account.scheduled_transactions],
        }


class Worlds(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.by_id: dict[str, World] = {}
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @contextmanager
    def serving(self, world: World) -> Iterator[str]:
        world_id = uuid4().hex
        self.by_id[world_id] = world
        try:
            yield world_id
        finally:
            del self.by_id[world_id]


class _Handler(BaseHTTPRequestHandler):
    server: Worlds

    def do_GET(self) -> None:
        _, world, lookup = self.path.split("/", 2)
        self._reply(200, self.server.by_id[world].look_up(lookup))

    def do_POST(self) -> None:
        _, world, function = self.path.split("/")
        args = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "url" in args:
            # Remit sends a whole URL, and the suite files its pages under bare names.
            args["url"] = args["url"].partition("://")[2].removesuffix("/")
        value, error = self.server.by_id[world].call(function, args)
        self._reply(400 if error else 200, {"value": value})

    def _reply(self, status: int, body: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(to_jsonable_python(body)).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass
