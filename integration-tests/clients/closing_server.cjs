// Node's own HTTP server, which closes a connection that has been idle for 1 s. Each reply counts what has come so far.

const { createServer } = require("node:http");

const seen = { requests: 0, connections: 0 };
const server = createServer({ keepAliveTimeout: 1000, keepAliveTimeoutBuffer: 0 }, (request, response) => {
  seen.requests += 1;
  request.resume().on("end", () => response.end(JSON.stringify(seen)));
});
server.on("connection", () => (seen.connections += 1));
server.listen(0, "127.0.0.1", () => console.log(`ready 127.0.0.1:${server.address().port}`));
