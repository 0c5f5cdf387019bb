// A server on the official SDK that closes a call's stream before it has the result, as many times as `id` says.

const { randomUUID } = require("node:crypto");
const { createServer } = require("node:http");
const { setTimeout: sleep } = require("node:timers/promises");
const { InMemoryEventStore } = require("@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js");
const { Server } = require("@modelcontextprotocol/sdk/server/index.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
const { CallToolRequestSchema, ListToolsRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

let calls = 0;
let resumptions = 0;

const server = new Server({ name: "slow", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [{ name: "send", inputSchema: { type: "object" } }] }));
server.setRequestHandler(CallToolRequestSchema, async ({ params }, { closeSSEStream }) => {
  calls += 1;
  for (let closed = 0; closed < params.arguments.id; closed += 1) {
    const before = resumptions;
    closeSSEStream();
    while (resumptions === before) await sleep(20);
    await sleep(100);
  }
  return { content: [{ type: "text", text: `${calls} calls, ${resumptions} resumptions` }] };
});

const transport = new StreamableHTTPServerTransport({
  sessionIdGenerator: randomUUID,
  eventStore: new InMemoryEventStore(),
  retryInterval: 100,
});
server.connect(transport);
const listener = createServer((request, response) => {
  if (request.headers["last-event-id"]) resumptions += 1;
  transport.handleRequest(request, response);
});
listener.listen(0, "127.0.0.1", () => console.log(`ready 127.0.0.1:${listener.address().port}`));
