// Prints, as JSON, what GitHub's own parser objects to in the workflow files named as arguments.

import { readFileSync } from "node:fs";
import { convertWorkflowTemplate, NoOperationTraceWriter, parseWorkflow } from "@actions/workflow-parser";

interface Finding {
  file: string;
  line: number;
  message: string;
}

async function check(file: string): Promise<Finding[]> {
  const { context, value } = parseWorkflow(
    { name: file, content: readFileSync(file, "utf8") },
    new NoOperationTraceWriter(),
  );
  // Unknown `needs` and bad schedules are only found by the second phase.
  if (value && context.errors.count === 0) {
    await convertWorkflowTemplate(context, value);
  }
  return context.errors.getErrors().map((error) => ({
    file,
    line: error.range?.start.line ?? 1,
    message: error.rawMessage,
  }));
}

Promise.all(process.argv.slice(2).map(check)).then((findings: Finding[][]): void => {
  console.log(JSON.stringify(findings.flat()));
});
