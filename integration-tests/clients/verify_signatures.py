"""A system that checks each request with other people's code. The first part of the path says whose.

It writes its keys into the working folder. Each reply quotes the whole request, as careless systems do.
"""

import base64
import json
import secrets
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from binance.lib.authentication import hmac_hashing
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from jwcrypto import common, jwk, jws
from okx import utils as okx
from slack_sdk.signature import SignatureVerifier
from standardwebhooks import Webhook, WebhookVerificationError

OPEN_BANKING = [f"http://openbanking.org.uk/{name}" for name in ("iat", "iss", "tan")]
MAKERS = {
    "rsa": lambda: rsa.generate_private_key(65537, 2048),
    "p256": lambda: ec.generate_private_key(ec.SECP256R1()),
    "p384": lambda: ec.generate_private_key(ec.SECP384R1()),
    "ed25519": ed25519.Ed25519PrivateKey.generate,
}
SECRETS = {name: base64.b64encode(secrets.token_bytes(32)).decode() for name in ("shared", "passphrase", "session")}
PUBLIC_KEYS = {}


def write_keys():
    for name, value in SECRETS.items():
        Path(name).write_text(value + "\n")
    Path("shared.wrong").write_bytes(base64.b64encode(secrets.token_bytes(32)))
    for name, make in MAKERS.items():
        key = make()
        PUBLIC_KEYS[name] = jwk.JWK.from_pyca(key.public_key())
        Path(name).write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        Path(f"{name}.wrong").write_bytes(make().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        if name != "ed25519":
            older = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
            Path(f"{name}.older").write_bytes(older)


def is_recent(seconds):
    return abs(time.time() - seconds) < 30


def slack(request, body):
    return SignatureVerifier(SECRETS["shared"]).is_valid_request(body, dict(request.headers))


def standard_webhooks(request, body):
    Webhook(SECRETS["shared"]).verify(body, dict(request.headers), json_parse=False)
    return True


def okx_v5(request, body):
    stamp = request.headers["OK-ACCESS-TIMESTAMP"]
    expected = okx.sign(okx.pre_hash(stamp, request.command, request.path, body.decode(), False), SECRETS["shared"])
    return (
        request.headers["OK-ACCESS-SIGN"] == expected.decode()
        and request.headers["OK-ACCESS-PASSPHRASE"] == SECRETS["passphrase"]
        and is_recent(datetime.strptime(stamp, "%Y-%m-%dT%H:%M:%S.%f%z").timestamp())
    )


def binance(request, body):
    query, _, signature = urlsplit(request.path).query.rpartition("&signature=")
    stamp = int(dict(parse_qsl(query))["timestamp"])
    return signature == hmac_hashing(SECRETS["shared"], query + body.decode()) and is_recent(stamp / 1000)


def detached_jws(request, body):
    """The path goes on with the algorithm that is expected, and then `unencoded` or `open_banking`."""
    _, _, algorithm, variant, *_ = request.path.split("/")
    if variant == "open_banking" and request.command == "GET":
        return "x-jws-signature" not in request.headers and not body
    protected, payload, signature = request.headers["x-jws-signature"].split(".")
    header = json.loads(common.base64url_decode(protected))
    if variant == "open_banking" and not (header["crit"] == OPEN_BANKING and is_recent(header[OPEN_BANKING[0]])):
        return False
    known = {name: common.JWSEHeaderParameter(name, True, True, None) for name in OPEN_BANKING}
    message = jws.JWS(header_registry=known)
    message.allowed_algs = [algorithm]
    attached = body.decode() if variant == "unencoded" else common.base64url_encode(body)
    message.deserialize(json.dumps({"protected": protected, "payload": attached, "signature": signature}))
    message.verify(PUBLIC_KEYS[header["kid"]])
    return payload == "" and header.get("b64", True) == (variant != "unencoded")


def aws(request, body):
    """botocore signs what has arrived, from its decoded form as AWS does, and must come to the same header."""
    service = request.path.split("/")[2]
    sent = request.headers["Authorization"]
    names = sent.split("SignedHeaders=")[1].split(",")[0].split(";")
    required = {name.lower() for name in request.headers if name.lower().startswith(("x-amz-", "idempotency-", "host"))}
    target = urlsplit(request.path)
    path = quote(unquote(target.path), safe="/~") if service == "s3" else target.path
    again = AWSRequest(
        method=request.command,
        url=f"http://{request.headers['Host']}{path}",
        params=parse_qsl(target.query, keep_blank_values=True),
        headers={name: request.headers[name] for name in names},
        data=body,
    )
    stamp = again.context["timestamp"] = request.headers["X-Amz-Date"]
    token = SECRETS["session"] if service == "s3" else None
    signer = (S3SigV4Auth if service == "s3" else SigV4Auth)(
        Credentials("AKIDREMIT", SECRETS["shared"], token), service, "eu-west-2"
    )
    signer._modify_request_before_signing(again)
    signature = signer.signature(signer.string_to_sign(again, signer.canonical_request(again)), again)
    signer._inject_signature_to_request(again, signature)
    signed_at = datetime.strptime(stamp, "%Y%m%dT%H%M%SZ").replace(tzinfo=UTC)
    return again.headers["Authorization"] == sent and required <= set(names) and is_recent(signed_at.timestamp())


VERIFIERS = {
    "slack": slack,
    "webhooks": standard_webhooks,
    "okx": okx_v5,
    "binance": binance,
    "jws": detached_jws,
    "aws": aws,
}


class Handler(BaseHTTPRequestHandler):
    def is_valid(self, body):
        try:
            return VERIFIERS[self.path.split("/")[1]](self, body)
        except (common.JWException, WebhookVerificationError) as refusal:
            print(self.path, repr(refusal), flush=True)
            return False

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_valid = self.is_valid(body)
        # The control: one more byte in the body must not pass.
        verdict = "valid" if is_valid and not self.is_valid(body + b" ") else "not checked"
        in_hex = self.headers.get("X-Amz-Security-Token", "").encode().hex(" ")
        reply = json.dumps({"verdict": verdict, "echo": f"{self.path}\n{self.headers}{in_hex}"}).encode()
        self.send_response(200 if is_valid else 403)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = serve


write_keys()
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"ready 127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
