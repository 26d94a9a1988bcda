import { Command, Option } from "commander";
import { InputError } from "../../adapters/files/text.js";
import type { ChangeFlags, SourceFlags } from "../../app/flags.js";
import type { Judged } from "../../app/judge.js";
import { tell, writeAside } from "../../app/notes.js";
import type { RemoteReview } from "../../app/remote.js";
import { commitConfigs } from "../../features/diff/configs.js";
import { diffReport, type DiffReport } from "../../features/diff/report.js";
import { changePicture } from "../../features/picture/subjects.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { withChangeOptions } from "../options/changes.js";
import { withComparisonOptions } from "../options/gate.js";
import { withReviewOptions } from "../options/sources.js";
import { diffReports } from "../reporters/diff.js";
import { diffPage } from "../reporters/html/diff.js";
import { isFailure, isNotable, notesOf, textReport } from "../reporters/verdicts.js";
import { diffOf, runReview } from "../run-review.js";

interface DiffFlags extends SourceFlags, ChangeFlags {
  readonly gateway?: GatewayId;
  readonly output: keyof typeof diffReports | "html";
}

interface Difference {
  readonly report: DiffReport;
  readonly page?: string;
}

async function compare({ changes, results, world }: Judged, { gateway, output }: DiffFlags): Promise<Difference> {
  const compared = await commitConfigs(changes, gateway, world).catch((error: unknown) => {
    writeAside(textReport(results.filter(isNotable)));
    throw error;
  });
  const report = diffReport(compared, world.schema);
  if (output !== "html") return { report };
  const drains = results.flatMap(({ verdict }) => verdict.drains);
  const pictures = compared.map((each) => changePicture(each, drains, world.schema));
  return { report, page: diffPage(report, results, pictures) };
}

function answered(review: RemoteReview): Difference {
  const report = diffOf(review);
  if (typeof report !== "string") return { report };
  writeAside(textReport(review.results.filter(isNotable)));
  throw new InputError(report);
}

export function diffCommand(): Command {
  const command = new Command("diff").description(
    "show what the given changes do to requests and to Envoy's config; exits 0 nothing, 1 something or denied, 2 could not run",
  );
  withComparisonOptions(withChangeOptions(command))
    .option("--gateway <name>", "only this one: namespace/name, or a merged class")
    .addOption(new Option("-o, --output <format>").choices([...Object.keys(diffReports), "html"]).default("text"));
  return withReviewOptions(command).action(async (files: string[], flags: DiffFlags) => {
    const { output, gateway } = flags;
    const { report, page, ...outcome } = await runReview(command, files, flags, {
      // A page draws the whole config, which the cluster's patchwarden does not hand out.
      ask: output === "html" ? undefined : { diff: { gateway }, answered },
      judged: (judged) => compare(judged, flags),
    });
    notesOf(outcome).forEach(tell);
    writeAside(textReport(outcome.results.filter(isNotable)));
    process.stdout.write(output === "html" ? (page ?? "") : diffReports[output](outcome, report));
    process.exitCode = report.diff || isFailure(outcome) ? 1 : 0;
  });
}
