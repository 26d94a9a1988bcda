import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Argument, Command } from "commander";
import { loadRelease } from "../../adapters/files/releases.js";
import { testFileSchema } from "../../app/test-schema.js";
import { guardrailKind } from "../../guardrails/guardrail.js";
import { specSchema } from "../../guardrails/spec.js";
import { apiGroup } from "../../kube/object.js";
import { closed, type JsonSchema } from "../../lib/json-schema.js";
import { mergeDocumentSchema } from "../../rewrite/merge/schema.js";

const guardrail: JsonSchema = {
  type: "object",
  required: ["apiVersion", "kind", "metadata", "spec"],
  properties: {
    apiVersion: { type: "string", enum: [`${apiGroup}/v1alpha1`] },
    kind: { type: "string", enum: [guardrailKind] },
    metadata: { type: "object" },
    spec: specSchema,
    status: { type: "object" },
  },
};

/** Each is made from what the commands themselves validate with. */
const schemas = {
  guardrail: () => ({ title: guardrailKind, ...closed(guardrail) }),
  merge: () => ({ title: `The annotation ${apiGroup}/merge`, ...mergeDocumentSchema(loadRelease().schema) }),
  test: () => ({ title: "A file for patchwarden test", ...closed(testFileSchema) }),
};

type Name = keyof typeof schemas;

const names = Object.keys(schemas) as Name[];

function textOf(name: Name): string {
  const schema = { $schema: "http://json-schema.org/draft-07/schema#", ...schemas[name]() };
  return `${JSON.stringify(schema, (key, value: unknown) => (key.startsWith("x-kubernetes-") ? undefined : value), 2)}\n`;
}

export function schemaCommand(): Command {
  const command: Command = new Command("schema")
    .description("print a JSON Schema for editors")
    .addArgument(new Argument("[name]").choices(names))
    .option("--to-files <dir>", "write NAME.schema.json there; without a name, all of them");
  return command.action((name: Name | undefined, { toFiles }: { toFiles?: string }) => {
    if (toFiles === undefined) {
      if (!name) command.error(`error: give one of ${names.join(", ")}, or --to-files`);
      return void process.stdout.write(textOf(name));
    }
    mkdirSync(toFiles, { recursive: true });
    for (const each of name ? [name] : names) writeFileSync(join(toFiles, `${each}.schema.json`), textOf(each));
  });
}
