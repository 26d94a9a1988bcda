import { writeFile } from "node:fs/promises";
import { Command, Option } from "commander";
import type { KubeApi } from "../../adapters/cluster/api.js";
import { safeName } from "../../adapters/files/disk.js";
import { ageOf } from "../../features/history/age.js";
import { manifestsText } from "../../features/history/manifests.js";
import { planRollback, policyNameOf, type Action } from "../../features/history/plan.js";
import type { State } from "../../features/history/record.js";
import { carryOut, patchPolicies } from "../../features/history/rollback.js";
import { manifestOf } from "../../features/history/state.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { nameOf } from "../../kube/object.js";
import { messageOf } from "../../lib/errors.js";
import { counted, listed, oneLine } from "../../lib/text.js";
import { connector, openHistory, positiveInteger, withHistoryOptions, type HistoryFlags } from "../options/history.js";

interface RollbackFlags extends HistoryFlags {
  readonly toRevision?: number;
  readonly dryRun?: boolean;
  readonly print?: boolean;
  readonly backup?: string | false;
  readonly breakGlass?: string;
  readonly timeout: number;
}

const say = (line: string): void => void process.stdout.write(`${oneLine(line)}\n`);

const warn = (line: string): void => void process.stderr.write(`patchwarden: ${oneLine(line)}\n`);

export function rollbackCommand(): Command {
  const command = new Command("rollback")
    .description(
      "restore a gateway's patch policies to a last known good state; exits 0 done, 1 in part, 2 could not run",
    )
    .argument("<gateway>", "namespace/name, or a merged class")
    .option("--to-revision <n>", "a revision that `history` lists; the newest by default", positiveInteger)
    .option("--dry-run", "say what would change, and change nothing")
    .addOption(new Option("--print", "print the policies for git, and change nothing").conflicts("dryRun"))
    .option("--backup <file>", "where to save the policies that it changes or deletes (default: a new file here)")
    .option("--no-backup", "do not save them")
    .option("--break-glass <reason>", "skip the webhook, which takes the break-glass right")
    .option("--timeout <seconds>", "how long to go on trying writes that are refused", positiveInteger, 15);
  return withHistoryOptions(command).action(async (gateway: GatewayId, flags: RollbackFlags) => {
    const connect = connector(flags);
    const history = await openHistory(flags, connect);
    const entry = await history.find(gateway, flags.toRevision);
    const state = await history.read(entry);
    const title = `revision ${entry.revision} of ${gateway}, recorded ${ageOf(entry.head?.recordedAt ?? "", Date.now())} ago`;
    process.exitCode = (flags.print ? print(state, title) : await restore(await connect(), state, title, flags))
      ? 0
      : 1;
  });
}

const warnOfSecrets = (policy: string): void =>
  warn(`${policy} holds secret values, which are never recorded: restore it from your own manifests`);

/** A policy with its secret values hidden is left out, since applying it would make the placeholder a password. */
function print({ policies }: State, title: string): boolean {
  const whole = policies.filter(({ withheld }) => !withheld);
  say(`# The patch policies of ${title}. Delete any other on that gateway.`);
  process.stdout.write(manifestsText(whole));
  for (const { manifest, withheld } of policies) if (withheld) warnOfSecrets(nameOf(manifest));
  return whole.length === policies.length;
}

async function restore(api: KubeApi, state: State, title: string, flags: RollbackFlags): Promise<boolean> {
  const { actions, unrestorable, reordered } = planRollback(state, await api.list(patchPolicies));
  unrestorable.forEach(warnOfSecrets);
  if (actions.length === 0) {
    say(`There is nothing to change to reach ${title}. For an earlier state, use --to-revision.`);
    return unrestorable.length === 0;
  }
  say(`${flags.dryRun ? "Would restore" : "Restoring"} ${title}`);
  say(`  in ${api.destination}`);
  if (reordered)
    warn(
      `a policy that is created again applies after older ones of its priority, so the order will be ${listed(reordered, 20)}`,
    );
  if (flags.dryRun) {
    for (const action of actions) say(`  ${action.verb} ${policyNameOf(action)}`);
    return unrestorable.length === 0;
  }
  await backUp(actions, state.gateway, flags);
  const refused = await carryOut(actions, {
    api,
    timeoutMilliseconds: flags.timeout * 1000,
    breakGlass: flags.breakGlass,
    onDone: (action) => say(`  ${action.verb}d ${policyNameOf(action)}`),
  });
  for (const { action, reason } of refused) warn(`could not ${action.verb} ${policyNameOf(action)}: ${reason}`);
  return refused.length === 0 && unrestorable.length === 0;
}

/** What a rollback removes was never recorded, and may exist nowhere else. It can hold secrets. */
async function backUp(actions: readonly Action[], gateway: GatewayId, { backup }: RollbackFlags): Promise<void> {
  const documents = actions.flatMap(({ stored }) => (stored ? { manifest: manifestOf(stored) } : []));
  if (backup === false || documents.length === 0) return;
  const file = backup ?? `before-rollback-${safeName(gateway)}-${Date.now()}.yaml`;
  await writeFile(file, manifestsText(documents), { flag: "wx", mode: 0o600, flush: true }).catch((cause: unknown) => {
    const advice = "Choose another file with --backup, or pass --no-backup";
    throw new Error(`nothing was changed, as the backup cannot be written: ${messageOf(cause)}. ${advice}`, { cause });
  });
  say(`  saved ${counted(documents.length, "current manifest")} in ${file}`);
}
