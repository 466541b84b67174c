// The official MCP client, driven by tests/product/mcp.rs: one JSON order a line in, one JSON report a line out.
// Usage: node client.js SDK_FOLDER HOLDFAST [PROTOCOL_VERSION]

import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [folder, command, pin] = process.argv.slice(2);
const require = createRequire(`${folder}/`);
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

// The test has a deadline of its own.
const timeout = 3_600_000;
const report = (line) => console.log(JSON.stringify(line));

const versionNegotiation = { mode: pin ? { pin } : "legacy" };
const client = new Client({ name: "holdfast-tests", version: "0" }, { versionNegotiation });
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: process.env }), { timeout });
report({ id: 0, result: await client.listTools() });

let calls = new AbortController();
for await (const line of createInterface({ input: process.stdin })) {
  const { id, call } = JSON.parse(line);
  if (call) {
    client.callTool(call, { signal: AbortSignal.any([calls.signal]), timeout }).then(
      (result) => report({ id, result }),
      (error) => report({ id, result: { protocolError: error.message } }),
    );
  } else {
    calls.abort();
    calls = new AbortController();
  }
}
await client.close();
