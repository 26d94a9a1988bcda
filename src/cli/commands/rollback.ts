import { writeFile } from "node:fs/promises";
import { Command, Option } from "commander";
import type { KubeApi } from "../../adapters/cluster/api.js";
import { safeName } from "../../adapters/files/disk.js";
import { loadRelease } from "../../adapters/files/releases.js";
import type { SourceFlags } from "../../app/flags.js";
import { tell } from "../../app/notes.js";
import { openSources } from "../../app/sources.js";
import { ageOf } from "../../features/history/age.js";
import { actionsDiff } from "../../features/history/difference.js";
import { DamagedRecord, type History } from "../../features/history/history.js";
import { manifestsText } from "../../features/history/manifests.js";
import { outcomeWithin } from "../../features/history/outcome.js";
import { planRollback, policyNameOf, type Action, type Plan } from "../../features/history/plan.js";
import type { State } from "../../features/history/record.js";
import { carryOut, patchPolicies } from "../../features/history/rollback.js";
import { manifestOf } from "../../features/history/state.js";
import { hintsFrom } from "../../features/status/hints.js";
import { readGateway, type GatewayReading } from "../../features/status/reading.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { nameOf } from "../../kube/object.js";
import { messageOf } from "../../lib/errors.js";
import { counted, listed, oneLine } from "../../lib/text.js";
import { policyOf } from "../../patch/policy.js";
import { connector, openHistory, positiveInteger, withHistoryOptions, type HistoryFlags } from "../options/history.js";
import { collect } from "../options/sources.js";
import { rejectionsText } from "../reporters/rejections.js";

interface RollbackFlags
  extends HistoryFlags, Pick<SourceFlags, "envoyGateway" | "adminUrl" | "portForward" | "controllerNamespace"> {
  readonly policy?: string[];
  readonly toRevision?: number;
  readonly dryRun?: boolean;
  readonly print?: boolean;
  readonly backup?: string | false;
  readonly breakGlass?: string;
  readonly timeout: number;
}

const say = (line: string): void => void process.stdout.write(`${oneLine(line)}\n`);

export function rollbackCommand(): Command {
  const command = new Command("rollback")
    .description(
      "restore a gateway's patch policies to a last known good state; exits 0 done, 1 in part or still rejected, 2 could not run",
    )
    .argument("<gateway>", "namespace/name, or a merged class")
    .option("--to-revision <n>", "a revision that `history` lists; the newest by default", positiveInteger)
    .option(
      "--policy <namespace/name>",
      "restore only this policy, or delete it if the state lacks it; repeatable",
      collect,
    )
    .option("--dry-run", "show what would change, and change nothing")
    .addOption(new Option("--print", "print the policies for git, and change nothing").conflicts("dryRun"))
    .option("--backup <file>", "where to save the policies that it changes or deletes (default: a new file here)")
    .option("--no-backup", "do not save them")
    .option("--break-glass <reason>", "skip the webhook, which takes the break-glass right")
    .option(
      "--timeout <seconds>",
      "how long to retry refused writes, and then to wait for the proxies",
      positiveInteger,
      15,
    )
    .option("--envoy-gateway <binary>", "run a twin of the controller, to tell exactly what causes a rejection")
    .option("--controller-namespace <name>", "where Envoy Gateway runs (default: envoy-gateway-system)")
    .option(
      "--admin-url <gateway=url>",
      "read a proxy's admin port here instead of by port-forward; repeatable",
      collect,
    )
    .option("--no-port-forward", "never port-forward to proxies");
  return withHistoryOptions(command).action(async (gateway: GatewayId, flags: RollbackFlags) => {
    const connect = connector(flags);
    const history = await openHistory(flags, connect);
    const entry = await history.find(gateway, flags.toRevision).catch(offerEarlier);
    const state = await history.read(entry);
    const title = `revision ${entry.revision} of ${gateway}, recorded ${ageOf(entry.head?.recordedAt ?? "", Date.now())} ago`;
    if (flags.print) return void (process.exitCode = print(state, title, flags) ? 0 : 1);
    const api = await connect();
    const plan = await planFor(api, state, flags);
    const done = await restore(api, plan, gateway, title, flags);
    // After a dry run that has a plan, a rejection is only what the plan is for.
    const isFinal = !flags.dryRun || plan.actions.length === 0;
    const accepted = !isFinal || (await verify(gateway, plan.actions.length > 0, { flags, connect, history }));
    process.exitCode = done && accepted ? 0 : 1;
  });
}

function offerEarlier(error: unknown): never {
  if (!(error instanceof DamagedRecord && error.earlier)) throw error;
  throw new Error(`${error.message}. To restore that one, pass --to-revision ${error.earlier}`);
}

const warnOfSecrets = (policy: string): void =>
  tell(`${policy} holds secret values, which are never recorded: restore it from your own manifests`);

/** A policy with its secret values hidden is left out, since applying it would make the placeholder a password. */
function print(state: State, title: string, { policy: only }: RollbackFlags): boolean {
  const policies = state.policies.filter(({ manifest }) => only?.includes(nameOf(manifest)) ?? true);
  const missing = only?.filter((name) => !policies.some(({ manifest }) => nameOf(manifest) === name)) ?? [];
  if (missing.length > 0) throw new Error(`there is no policy ${listed(missing)} in ${title}`);
  const whole = policies.filter(({ withheld }) => !withheld);
  say(only ? `# From ${title}.` : `# The patch policies of ${title}. Delete any other on that gateway.`);
  process.stdout.write(manifestsText(whole));
  for (const { manifest, withheld } of policies) if (withheld) warnOfSecrets(nameOf(manifest));
  return whole.length === policies.length;
}

/** A name that matches nothing is an error, or a typo would read as "nothing to change". */
async function planFor(api: KubeApi, state: State, { policy: only }: RollbackFlags): Promise<Plan> {
  const stored = await api.list(patchPolicies);
  const onGateway = stored.filter((policy) => policyOf(policy).gateway === state.gateway);
  const known = [...new Set([...onGateway, ...state.policies.map(({ manifest }) => manifest)].map(nameOf))];
  const unknown = only?.filter((name) => !known.includes(name)) ?? [];
  if (unknown.length > 0)
    throw new Error(
      `${state.gateway} has no policy ${listed(unknown)}; those stored or recorded are: ${listed(known, 20)}`,
    );
  return planRollback(state, stored, only);
}

async function restore(
  api: KubeApi,
  plan: Plan,
  gateway: GatewayId,
  title: string,
  flags: RollbackFlags,
): Promise<boolean> {
  const { actions, unrestorable, reordered } = plan;
  unrestorable.forEach(warnOfSecrets);
  if (actions.length === 0) {
    say(`The patch policies are already those of ${title}. For an earlier state, use --to-revision.`);
    return unrestorable.length === 0;
  }
  say(`${flags.dryRun ? "Would restore" : "Restoring"} ${title}`);
  say(`  in ${api.destination}`);
  if (reordered)
    tell(
      `a policy that is created again applies after older ones of its priority, so the order will be ${listed(reordered, 20)}`,
    );
  if (flags.dryRun) {
    for (const action of actions) say(`  ${action.verb} ${policyNameOf(action)}`);
    process.stdout.write(actionsDiff(actions, loadRelease().schema));
    return unrestorable.length === 0;
  }
  await backUp(actions, gateway, flags);
  const refused = await carryOut(actions, {
    api,
    timeoutMilliseconds: flags.timeout * 1000,
    breakGlass: flags.breakGlass,
    onDone: (action) => say(`  ${action.verb}d ${policyNameOf(action)}`),
  });
  for (const { action, reason } of refused) tell(`could not ${action.verb} ${policyNameOf(action)}: ${reason}`);
  return refused.length === 0 && unrestorable.length === 0;
}

interface Access {
  readonly flags: RollbackFlags;
  readonly connect: () => Promise<KubeApi>;
  readonly history: History;
}

/** False if a proxy still rejects its config. Not being able to tell is said, and does not fail the rollback. */
async function verify(gateway: GatewayId, wrote: boolean, { flags, connect, history }: Access): Promise<boolean> {
  const { envoyGateway, adminUrl, portForward, controllerNamespace } = flags;
  const unchecked = (reason: string): void => tell(`cannot tell whether the proxies accept their config: ${reason}`);
  const sources = await openSources({ envoyGateway, adminUrl, portForward, controllerNamespace }, { connect }).catch(
    (error: unknown) => unchecked(messageOf(error)),
  );
  if (!sources) return true;
  try {
    const read = (): Promise<GatewayReading> => readGateway(gateway, sources, hintsFrom(history, sources.cluster?.api));
    const { rejections, proxies, problems, policies } = await outcomeWithin(wrote ? flags.timeout * 1000 : 0, read);
    process.stdout.write(rejectionsText(rejections));
    if (rejections.length > 0) return false;
    if (problems.length > 0 || proxies.length === 0) unchecked(problems[0] ?? `no proxy of ${gateway} can be read`);
    else if (policies.some(({ state }) => state === "pending")) unchecked("they do not have it yet");
    else
      say(`No rejection shows on the ${proxies.length === 1 ? "proxy" : `${proxies.length} proxies`} of ${gateway}.`);
    return true;
  } finally {
    await sources.close();
  }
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
