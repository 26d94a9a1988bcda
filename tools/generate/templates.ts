import { writeFileSync } from "node:fs";
import { readManifests } from "../../src/adapters/files/manifests.js";
import { templatesFile } from "../../src/adapters/files/templates.js";

const lines = readManifests(["manifests/templates"]).map(({ object }) => JSON.stringify(object));
writeFileSync(templatesFile, `[\n${lines.join(",\n")}\n]\n`);
