// Writes a schema for --descriptors: npm run release:schema -- BINARY FILE
import { writeFileSync } from "node:fs";
import { Command } from "commander";
import { descriptorSetOf } from "./descriptors.js";

new Command("release:schema")
  .argument("<binary>", "the envoy-gateway of the release")
  .argument("<file>", "named for the release, such as envoy-gateway-v1.11.0.binpb")
  .action((binary: string, file: string) => writeFileSync(file, descriptorSetOf(binary)))
  .parse();
