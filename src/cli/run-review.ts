import type { Command } from "commander";
import { InputError } from "../adapters/files/text.js";
import { readCommit } from "../app/commit.js";
import type { ChangeFlags, SourceFlags } from "../app/flags.js";
import { judge, type Judged } from "../app/judge.js";
import { askCluster, type RemoteReview } from "../app/remote.js";
import { openSources, type Sources } from "../app/sources.js";
import type { DiffReport } from "../features/diff/report.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { counted, oneLine } from "../lib/text.js";
import { connector } from "./options/history.js";
import { withProgress } from "./progress.js";
import type { Outcome } from "./reporters/verdicts.js";

interface Ways<T> {
  /** Whether the cluster's patchwarden may be asked, and for what. */
  readonly ask?: { readonly diff?: { readonly gateway?: GatewayId }; readonly answered: (review: RemoteReview) => T };
  readonly judged: (judged: Judged) => Promise<T>;
}

type Flags = SourceFlags & ChangeFlags & { readonly all?: boolean };

function settingsNotes({ twin, files }: Sources, version: string): string[] {
  const { note, areChanged } = files?.settings ?? {};
  return [
    ...(twin && note ? [`Envoy Gateway ${version} was run ${note}`] : []),
    ...(areChanged
      ? ["The change alters those settings, so every policy was judged. `upgrade --to-config` shows what else they do"]
      : []),
  ];
}

/** What `check` and `diff` share: reads the commit, and has it reviewed here or by the cluster. */
export function runReview<T>(
  command: Command,
  paths: readonly string[],
  flags: Flags,
  ways: Ways<T>,
): Promise<Outcome & T> {
  if (paths.length === 0 && !flags.delete && !flags.all && flags.from === undefined)
    command.error(`error: give a file or folder, --from${command.name() === "check" ? ", --all" : ""} or --delete`);
  if (flags.from !== undefined && !(flags.envoyGateway ?? flags.twinDir ?? flags.base ?? flags.configDump))
    throw new InputError("--from needs an envoy-gateway binary to translate both trees: give it with --envoy-gateway");
  return withProgress(async (step) => {
    const commit = readCommit(paths, { ...flags, onRead: (path) => step(`Reading ${oneLine(path)}`) });
    const isComparison = commit.trees !== undefined;
    const connect = connector(flags);
    step("Reading the stored objects");
    const remote = ways.ask && (await askCluster(commit.submissions, flags, connect, ways.ask.diff));
    if (ways.ask && remote)
      return { results: remote.results, release: remote.release, notes: commit.notes, ...ways.ask.answered(remote) };
    const sources = await openSources(flags, { connect, commit, reportsNotes: true });
    try {
      step(`Reviewing ${counted(commit.submissions.length, "object")}`);
      const judged = await judge(commit, flags, sources);
      const release = sources.release();
      const notes = [...sources.notes, ...settingsNotes(sources, release.version), ...judged.notes];
      step("Comparing the configs");
      return { results: judged.results, release, notes, isComparison, ...(await ways.judged(judged)) };
    } finally {
      await sources.close();
    }
  });
}

/** The diff that the cluster's patchwarden gave, or why there is none. */
export const diffOf = ({ diff, gateways, stopped, problem }: RemoteReview): DiffReport | string =>
  diff !== undefined && gateways ? { diff, gateways, stopped } : (problem ?? "the cluster's patchwarden gave no diff");
