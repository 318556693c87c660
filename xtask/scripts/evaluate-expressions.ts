// Prints, as JSON, what GitHub's own evaluator makes of the expressions in the file named as the argument.

import { readFileSync } from "node:fs";
import { data, Evaluator, Lexer, Parser } from "@actions/expressions";

interface Cases {
  /** The contexts, as JSON text. */
  contexts: string;
  expressions: string[];
}

const cases: Cases = JSON.parse(readFileSync(process.argv[2] ?? "", "utf8"));
const contexts: data.Dictionary = JSON.parse(cases.contexts, data.reviver);
const names: string[] = contexts.pairs().map((pair) => pair.key);

function evaluate(source: string): { value: unknown } | null {
  try {
    const expression = new Parser(new Lexer(source).lex().tokens, names, []).parse();
    return { value: JSON.parse(JSON.stringify(new Evaluator(expression, contexts).evaluate(), data.replacer)) };
  } catch {
    return null;
  }
}

console.log(JSON.stringify(cases.expressions.map(evaluate)));
