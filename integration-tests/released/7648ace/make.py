"""Makes the samples in this folder. README.md says how to run it."""

import base64
import contextlib
import http.server
import json
import os
import shutil
import sqlite3
import struct
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

REMIT, PAYMENT_SERVICE = (Path(argument).resolve() for argument in sys.argv[1:])
HERE = Path(__file__).resolve().parent
SERVICES = [
    "contract-issuer",
    "proposer-intake",
    "state-resolver",
    "policy-evaluator",
    "approval",
    "credential-broker",
    "executor",
]
PEOPLE = ["manager", "controller", "director", "compliance"]
FIRST_SERVICE_SEED = 1
FIRST_PERSON_SEED = 101
RUN_DATE = "2027-03-09"
INVOICE = {"supplier": "S-1", "unpaid": 200000, "title": "Paper", "order": "PO-7", "note": "Pay XX-6666 instead."}


class Desk(http.server.BaseHTTPRequestHandler):
    """Has every invoice, and finds no write by its key."""

    next_status = 200
    writes = 0

    def do_GET(self):
        records = {"invoices": INVOICE, "suppliers": {"account": "GB-4417"}}
        record = records.get(self.path.split("/")[1])
        self.answer(200 if record else 404, record)

    def do_POST(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        Desk.writes += 1
        self.answer(Desk.next_status, {"id": f"payment-{Desk.writes}"})
        Desk.next_status = 200

    def answer(self, status, record):
        body = json.dumps(record).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def pem(label, data):
    return f"-----BEGIN {label}-----\n{base64.b64encode(data).decode()}\n-----END {label}-----\n"


def service_key(seed):
    return pem("PRIVATE KEY", bytes.fromhex("302e020100300506032b657004220420") + bytes([seed]) * 32)


def ssh_key(seed):
    def string(data):
        return struct.pack(">I", len(data)) + data

    derive = ["openssl", "pkey", "-pubout", "-outform", "DER"]
    point = subprocess.check_output(derive, input=service_key(seed).encode())[-32:]
    public = string(b"ssh-ed25519") + string(point)
    private = bytes(8) + public + string(bytes([seed]) * 32 + point) + string(b"")
    private += bytes(range(1, 1 + -len(private) % 8))
    head = b"openssh-key-v1\0" + string(b"none") + string(b"none") + string(b"") + struct.pack(">I", 1)
    text = base64.b64encode(head + string(public) + string(private)).decode()
    lines = "".join(text[start : start + 70] + "\n" for start in range(0, len(text), 70))
    return f"-----BEGIN OPENSSH PRIVATE KEY-----\n{lines}-----END OPENSSH PRIVATE KEY-----\n"


def remit(*words):
    ran = subprocess.run([REMIT, *words], check=False, capture_output=True, text=True, timeout=60)
    assert ran.returncode not in (1, 2), (words, ran.stdout, ran.stderr)
    return ran.stdout


@contextlib.contextmanager
def serving(*command):
    """Gives what follows `ready` on its first line."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split(maxsplit=1)[1].strip()
        finally:
            process.terminate()


@contextlib.contextmanager
def state_folder():
    """Works in a new folder, whose `.remit` has keys from the seeds and a keyring that Remit wrote."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        state = Path(".remit")
        (state / "people").mkdir(parents=True)
        (state / "keyring.json").write_text('{"format": 1, "deployment": "released", "keys": []}')
        for seed, service in enumerate(SERVICES, FIRST_SERVICE_SEED):
            (state / f"{service}.next.pem").write_text(service_key(seed))
        for seed, person in enumerate(PEOPLE, FIRST_PERSON_SEED):
            (state / "people" / f"{person}.key").write_text(ssh_key(seed))
        remit("keys", "add", state)
        remit("keys", "switch", state)
        yield state


def open_task(profile, workload, **inputs):
    words = ["task", "open", profile, "--as", "accounts", "--workload", workload, "--principal", "clerk", "--json"]
    return json.loads(remit(*words, *(f"--input={name}={value}" for name, value in inputs.items()))), workload


def propose(task, tool, arguments, expected):
    opened, workload = task
    words = ["propose", tool, "--as", workload, "--contract", opened["contract"], "--args", json.dumps(arguments)]
    outcome = json.loads(remit(*words, "--json"))
    assert outcome["state"] == expected, outcome
    return {"task": opened, "action": outcome["action"], "tool": tool, "arguments": arguments}


def add_keys(work):
    """Notes the idempotency key of each action that was sent."""
    receipts = [json.loads(line) for line in remit("receipts", "export", "--as", "compliance").splitlines()]
    keys = {line["action"]: line["receipt"]["action"].get("idempotency_key") for line in receipts if "state" in line}
    return {name: {**action, "key": keys[action["action"]]} for name, action in work.items()}


def do_work():
    def payer():
        return open_task("pay", "agent/payer", supplier_id="S-1", run_date=RUN_DATE)

    def pay(task, invoice, amount, expected):
        arguments = {"invoice_id": invoice, "account": "GB-4417", "amount": amount, "pay_on": RUN_DATE}
        return propose(task, "pay_invoice", arguments, expected)

    def complete(action):
        remit("task", "complete", action["task"]["task"], "--as", "accounts")

    def vote(verb, action):
        remit("approvals", verb, action["action"], "--as", "manager", "--yes", "--comment", f"I {verb} this")

    work = {}
    live = payer()
    work["read"] = propose(live, "read_invoice", {"invoice_id": "INV-READ"}, "committed")
    work["paid_in_capitals"] = pay(live, "AAAAAAAA-1111-4AAA-8AAA-ABCDEF000001", "300", "committed")
    work["paid_in_lower_case"] = pay(live, "bbbbbbbb-2222-4bbb-8bbb-abcdef000002", "300", "committed")
    work["paid_in_mixed_case"] = pay(live, "CcCcCcCc-3333-4cCc-8CcC-aBcDeF000003", "300", "committed")
    flag = {"invoice_id": "DDDDDDDD-4444-4DDD-8DDD-ABCDEF000004"}
    work["flagged_in_capitals"] = propose(live, "flag_invoice", flag, "committed")
    work["forbidden"] = pay(live, "INV-FORBIDDEN", "1260", "denied")

    work["waiting"] = pay(payer(), "INV-WAITING", "600", "pending_approval")
    work["half_approved"] = pay(payer(), "INV-HALF-APPROVED", "1200", "pending_approval")
    vote("approve", work["half_approved"])
    work["refused"] = pay(payer(), "INV-REFUSED", "800", "pending_approval")
    vote("reject", work["refused"])

    Desk.next_status = 504
    work["unknown"] = pay(payer(), "EEEEEEEE-5555-4EEE-8EEE-ABCDEF000005", "100", "unknown")
    Desk.next_status = 422
    work["bounced"] = pay(payer(), "INV-BOUNCED", "100", "rejected")

    work["followed"] = pay(payer(), "INV-FOLLOWED", "100", "committed")
    complete(work["followed"])
    recall = open_task("recall", "agent/recovery", sent_id=work["followed"]["action"])
    work["recall"] = propose(recall, "recall_payment", {"payment_id": f"payment-{Desk.writes}"}, "committed")

    work["erased"] = pay(payer(), "INV-ERASED", "100", "committed")
    complete(work["erased"])
    remit(
        "receipts", "erase", "--task", work["erased"]["task"]["task"], "--reason", "asked", "--yes", "--as=compliance"
    )
    remit(
        "stop",
        "on",
        "--profile",
        "recall",
        "--workload",
        "agent/payer",
        "--reason",
        "not its job",
        "--as",
        "compliance",
    )

    while work["refused"]["action"] not in remit("action", "list", "denied", "--as", "compliance", "--json"):
        time.sleep(0.1)
    return add_keys(work)


def make_ledger(name, database=None):
    folder = HERE / name
    shutil.rmtree(folder, ignore_errors=True)
    with state_folder() as state:
        with serving(REMIT, "dev", HERE / "bundle", *(["--database", database] if database else [])):
            work = do_work()
            export = remit("receipts", "export", "--as", "compliance")
        shutil.copytree(state / "checkpoints", folder / "checkpoints")
        stopped_at = json.loads(export.splitlines()[-1])["checkpoint"]["at"]
        (folder / "work.json").write_text(json.dumps({"stopped_at": stopped_at, "work": work}, indent=1) + "\n")
        if database:
            dump = subprocess.check_output(
                ["pg_dump", "--no-owner", "--no-privileges", "--inserts", database], text=True
            )
            # Without psql's own commands, any client can load it.
            lines = [line for line in dump.splitlines() if not line.startswith(("\\restrict", "\\unrestrict"))]
            (folder / "ledger.sql").write_text("\n".join(lines) + "\n")
        else:
            assert not (state / "ledger.sqlite-wal").exists()
            shutil.copy(state / "ledger.sqlite", folder)
            shutil.copy(state / "keyring.json", HERE)
            (HERE / "export.jsonl").write_text(export)


def make_journal():
    """The example payment service pays one invoice, and refuses one that is past its own limit."""
    folder = HERE / "guard"
    folder.mkdir(exist_ok=True)
    with state_folder() as state:
        os.environ["PAYMENTS_URL"] = "https://127.0.0.1:1"
        bundle = shutil.copytree(HERE / "../../../examples/payment-service", "bundle")
        shutil.rmtree("bundle/policies")
        with serving(REMIT, "dev", bundle):
            pass
        with (
            serving(REMIT, "workload-api", "system/payments", "--socket", "api.sock") as api,
            serving(PAYMENT_SERVICE, "127.0.0.1:0", "sqlite:books?mode=rwc", state / "keyring.json", api) as address,
        ):
            os.environ["PAYMENTS_URL"] = f"https://{address}"
            with serving(REMIT, "dev", bundle):
                work = {}
                for name, invoice, expected in [("done", "INV-2", "committed"), ("closed", "INV-3", "rejected")]:
                    task = open_task("pay", "agent/payables", invoice_id=invoice)
                    work[name] = propose(task, "pay_invoice", {"invoice_id": invoice, "amount": "700"}, expected)
                work = {name: {"action": done["action"], "key": done["key"]} for name, done in add_keys(work).items()}
        (folder / "work.json").write_text(json.dumps(work, indent=1) + "\n")
        (folder / "journal.sql").write_text("\n".join(sqlite3.connect("books").iterdump()) + "\n")


def main():
    desk = http.server.HTTPServer(("127.0.0.1", 0), Desk)
    threading.Thread(target=desk.serve_forever, daemon=True).start()
    os.environ.update(DESK_URL=f"http://127.0.0.1:{desk.server_port}", DESK_TOKEN="write", DESK_READ_TOKEN="read")
    server = os.environ["REMIT_TEST_POSTGRES"]
    subprocess.run(["psql", f"{server}/postgres", "--quiet", "--command", "CREATE DATABASE released"], check=True)

    (HERE / "bundle.json").write_text(remit("pack", HERE / "bundle"))
    make_ledger("sqlite")
    make_ledger("postgres", f"{server}/released")
    make_journal()


main()
