// What the scripts of an engine's definition may import. gh-aw has these names in several modules, and this file stands
// in for each. awl has one provider and one MCP server, both at addresses that need no rewriting.

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");

const { GH_AW_LLM_PROVIDER: provider, AWL_PROXY_URL: modelUrl } = process.env;

const models = {
  REFLECT_PROVIDER_ALIASES: { [provider]: new Set([provider]) },
  normalizeReflectProviderName: (name) =>
    String(name ?? "")
      .trim()
      .toLowerCase(),
  deriveBaseUrlFromModelsURL: (url) => url.replace(/\/models\/?$/, ""),
  fetchAWFReflect: async () => {
    const endpoint = { provider, configured: true, base_url: modelUrl, models_url: `${modelUrl}/v1/models` };
    return { ok: true, reflectData: { endpoints: [endpoint] } };
  },
  resolveProviderEndpointFromReflect: () => ({ provider, endpointProvider: provider, baseUrl: modelUrl }),
  resolveOpenAICompatibleEndpointFromReflect: () => ({
    provider,
    endpointProvider: provider,
    host: modelUrl,
    basePath: "v1/chat/completions",
  }),
};

const tools = {
  loadGatewayContext: ({ extraRequiredEnv = [] } = {}) => ({
    servers: JSON.parse(fs.readFileSync(process.env.MCP_GATEWAY_OUTPUT, "utf8")).mcpServers,
    cliServers: new Set(),
    urlPrefix: `http://${process.env.MCP_GATEWAY_DOMAIN}:${process.env.MCP_GATEWAY_PORT}`,
    extraEnv: Object.fromEntries(extraRequiredEnv.map((name) => [name, process.env[name]])),
  }),
  filterAndTransformServers: (servers, _, transform) =>
    Object.fromEntries(Object.entries(servers).map(([name, server]) => [name, transform(name, { ...server })])),
  normalizeGatewayEntry: (server, _, change) => {
    const copy = { ...server };
    change?.(copy);
    return copy;
  },
  rewriteUrl: (url) => url,
  writeSecureOutput: (file, text) => {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text, { mode: 0o600 });
  },
};

const opencode = {
  isOpenCodeEvent: (event) => typeof event?.type === "string" && typeof event.sessionID === "string",
  // awl itself fails a run whose engine never listed the tools.
  getOpenCodeMCPFailures: () => [],
};

// Passes the program's output on, and keeps the end of it.
function runProcess({ command, args = [], env, cwd, stdin, maxCollectedOutputBytes = 1 << 20, ...watchers }) {
  const child = spawn(command, args, { env, cwd });
  const kept = { stdout: "", stderr: "" };
  for (const [stream, onLine] of [
    ["stdout", watchers.onStdoutLine],
    ["stderr", watchers.onStderrLine],
  ]) {
    child[stream].pipe(process[stream], { end: false });
    readline.createInterface({ input: child[stream] }).on("line", (line) => {
      kept[stream] += `${line}\n`;
      if (kept[stream].length > 2 * maxCollectedOutputBytes)
        kept[stream] = kept[stream].slice(-maxCollectedOutputBytes);
      onLine?.(line);
    });
  }
  // A program that ends before it has read its input says why by itself.
  child.stdin.on("error", () => {}).end(stdin);
  return new Promise((resolve, reject) => {
    child.on("error", reject);
    child.on("close", (code) => resolve({ exitCode: code ?? 1, output: kept.stdout + kept.stderr, ...kept }));
  });
}

const missing = (name) => () => {
  throw new Error(`awl has no helper called ${String(name)}`);
};

module.exports = new Proxy(
  { ...models, ...tools, ...opencode, runProcess },
  {
    get: (helpers, name) => helpers[name] ?? missing(name),
  },
);
