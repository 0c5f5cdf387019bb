// oidc-provider with a client for each way to authenticate, and behind it an API and a server on the official MCP SDK.
// It writes the clients' keys into the working folder, where the test has put a certificate for one of them.

const { X509Certificate, createHash, createPublicKey, generateKeyPairSync } = require("node:crypto");
const { readFileSync, writeFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { InvalidTokenError } = require("@modelcontextprotocol/sdk/server/auth/errors.js");
const { requireBearerAuth } = require("@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js");
const { Server } = require("@modelcontextprotocol/sdk/server/index.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
const { CallToolRequestSchema, ListToolsRequestSchema } = require("@modelcontextprotocol/sdk/types.js");
const express = require("express");
const { Provider, errors } = require("oidc-provider");

const SCOPES = ["things.read", "things.write", "tools.list"];
const SECRET = "a+b/c:d%20e f&g";
const asked = new Map();

function newKey(name, kind, options) {
  const { privateKey, publicKey } = generateKeyPairSync(kind, options);
  writeFileSync(name, privateKey.export({ type: "pkcs8", format: "pem" }));
  return { ...publicKey.export({ format: "jwk" }), kid: name };
}

function providerAt(url) {
  writeFileSync("secret", SECRET);
  writeFileSync("reader-secret", SECRET + "r");
  newKey("rsa.wrong", "rsa", { modulusLength: 2048 });
  const rsa = newKey("rsa", "rsa", { modulusLength: 2048 });
  const certified = readFileSync("certified");
  const thumbprint = createHash("sha256").update(new X509Certificate(certified).raw).digest("base64url");
  const base = { response_types: [], redirect_uris: [], grant_types: ["client_credentials"] };
  const withKey = (algorithm, key) => ({
    ...base,
    client_id: algorithm,
    token_endpoint_auth_method: "private_key_jwt",
    token_endpoint_auth_signing_alg: algorithm,
    jwks: { keys: [key] },
  });
  return new Provider(url, {
    scopes: SCOPES,
    clientAuthMethods: ["client_secret_basic", "client_secret_post", "private_key_jwt"],
    clients: [
      withKey("RS256", rsa),
      withKey("PS256", rsa),
      withKey("ES256", createPublicKey(certified).export({ format: "jwk" })),
      { ...base, client_id: "post", client_secret: SECRET, token_endpoint_auth_method: "client_secret_post" },
      { ...base, client_id: "reader", client_secret: SECRET + "r", scope: "things.read" },
    ],
    assertJwtClientAuthClaimsAndHeader(_, claims, header, client) {
      const isAsExpected = header["x5t#S256"] === thumbprint && claims.aud === url;
      if (client.clientId === "ES256" && !isAsExpected) throw new errors.InvalidClientAuth("another certificate or audience");
    },
    features: {
      clientCredentials: { enabled: true },
      resourceIndicators: { getResourceServerInfo: (_, audience) => ({ audience, scope: SCOPES.join(" ") }) },
    },
  });
}

async function serveMcp(request, response) {
  const server = new Server({ name: "things", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, (_, { authInfo }) => {
    asked.set(`listed by ${authInfo.clientId}`, authInfo);
    return { tools: [{ name: "thing", inputSchema: { type: "object" } }] };
  });
  server.setRequestHandler(CallToolRequestSchema, (_, { authInfo }) => {
    const listed = asked.get(`listed by ${authInfo.clientId}`);
    const verdict = `${authInfo.clientId} with ${authInfo.scopes}, listed with ${listed.scopes}`;
    return { content: [], structuredContent: { verdict, echo: `${authInfo.token} ${listed.token}` } };
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response);
}

const app = express();
const server = createServer(app).listen(0, "127.0.0.1", () => {
  const url = `http://127.0.0.1:${server.address().port}`;
  const provider = providerAt(url);
  provider.on("server_error", (_, error) => console.log(error)).on("grant.error", (_, error) => console.log(error));
  provider.on("grant.success", (ctx) => {
    const { resource, audience, client_secret: inForm } = ctx.oidc.body;
    console.log(`issued to ${ctx.oidc.client.clientId}`);
    asked.set(ctx.body.access_token, { resource, audience, secret_in_form: inForm && true });
  });
  const verifyAccessToken = async (token) => {
    const found = await provider.ClientCredentials.find(token);
    if (!found) throw new InvalidTokenError("no such token");
    return { token, clientId: found.clientId, scopes: found.scope.split(" "), expiresAt: found.exp };
  };
  const authenticate = requireBearerAuth({ verifier: { verifyAccessToken } });
  app.use("/mcp", authenticate, serveMcp);
  app.use("/api", authenticate, ({ auth }, response) =>
    response.json({ verdict: `${auth.clientId} with ${auth.scopes}`, echo: JSON.stringify(asked.get(auth.token)) }),
  );
  app.use(provider.callback());
  console.log(`ready ${url}`);
});
