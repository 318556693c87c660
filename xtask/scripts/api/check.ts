// Checks GraphQL files (*.graphql) and the twin's saved exchanges (*.json) against GitHub's published schemas.
// The files are named one per line on standard input. Prints counts and problems as JSON.

import { readFileSync } from "node:fs";
import { checkOperation, checkQueryText } from "./graphql.ts";
import { checkRest, type Exchange } from "./rest.ts";

const problems = new Set<string>();
const operations = new Set<string>();
const queries = new Set<string>();
const seen = new Set<string>();
let exchanges = 0;

function check(exchange: Exchange): void {
  // Git, downloads and web pages are in neither schema.
  if (
    /\/(info\/refs|git-upload-pack|git-receive-pack)$|^\/_downloads\/|^\/[^/]+\/[^/]+\/(raw|releases)\//.test(
      exchange.path,
    )
  ) {
    return;
  }
  exchanges += 1;
  const shape = JSON.stringify(exchange).replace(/[0-9a-f]{40}|\d+/g, "0");
  if (seen.has(shape)) {
    return;
  }
  seen.add(shape);
  if (exchange.path !== "/graphql") {
    const { operation, found } = checkRest(exchange);
    operations.add(operation);
    report(operation, found);
  } else {
    const { query } = exchange.body as { query: string };
    queries.add(query);
    report(query.replace(/\s+/g, " ").slice(0, 80), checkOperation(exchange.body, exchange.reply));
  }
}

function report(where: string, found: string[]): void {
  for (const problem of found) {
    problems.add(`${where}: ${problem}`);
  }
}

const files = readFileSync(0, "utf8").split("\n").filter(Boolean);
for (const file of files) {
  const text = readFileSync(file, "utf8");
  if (file.endsWith(".graphql")) {
    queries.add(text);
    report(file, checkQueryText(text));
  } else {
    (JSON.parse(text) as Exchange[]).forEach(check);
  }
}
console.log(JSON.stringify({ exchanges, operations: operations.size, queries: queries.size, problems: [...problems] }));
