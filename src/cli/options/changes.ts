import type { Command } from "commander";
import { collect } from "./sources.js";

/** The arguments that describe a commit. */
export const withChangeOptions = (command: Command): Command =>
  command
    .argument("[file...]", "manifests, folders, kustomizations or charts; - is standard input")
    .option("--delete <file>", "manifests of objects to delete; repeatable", collect)
    .option("-n, --namespace <name>", "for manifests that name none (default: default)")
    .option("--as <user>", "the requester")
    .option("--as-group <group>", "a group of the requester's; repeatable", collect);
