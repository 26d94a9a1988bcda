import { stripVTControlCharacters } from "node:util";
import type { Result } from "../../../app/submissions.js";
import { omittedText, type GatewayEffects } from "../../../features/diff/effects.js";
import type { DiffReport } from "../../../features/diff/report.js";
import type { Picture } from "../../../features/picture/picture.js";
import { messageOf } from "../../../findings/finding.js";
import { counted } from "../../../lib/text.js";
import { isGrave } from "../../../traffic/compare/effects.js";
import { affectedText, type EffectGroup } from "../../../traffic/compare/summary.js";
import { deniedNote, titleOf } from "../verdicts.js";
import { chip } from "./drawing.js";
import { html, lines, type Markup } from "./markup.js";
import { page } from "./page.js";

function effectItem({ kind, text, count, routes: [first] }: EffectGroup): Markup {
  const sentence = `Requests on ${counted(count, "route")} ${text}`;
  return html`<li>
    ${isGrave(kind) ? html`<strong>${sentence}</strong>` : sentence}${first && html`: <code>${affectedText(first)}</code>${count > 1 && ` and ${count - 1} more`}`}
  </li>`;
}

const effectList = ({ gateway, effects, omitted, complete }: GatewayEffects): Markup =>
  html`<p>Effect on the requests of ${gateway}:</p>
    <ul>
      ${effects.map(effectItem)}${omitted.map(({ kind, count }) => html`<li>And ${omittedText(kind, count)}</li>`)}
      ${!complete && html`<li>Too many routes overlap to compare them all, so there may be more</li>`}
      ${complete && effects.length === 0 && html`<li>No route gets another backend, protection or setting</li>`}
    </ul>`;

function verdicts(results: readonly Result[]): Markup {
  const denied = results.filter(({ verdict }) => !verdict.allowed).length;
  const findings = results.flatMap(({ verdict }) => verdict.findings).length;
  const items = results.map(
    ({ change, verdict }) =>
      html`<p>${titleOf(change)} ${verdict.allowed ? chip("added", "admitted") : chip("alert", "denied")}</p>
        <ul>
          ${verdict.findings.map((finding) => html`<li>${finding.severity} [${finding.code}] ${finding.place}: ${messageOf(finding)}</li>`)}
        </ul>`,
  );
  return html`<details ${denied > 0 && "open"}>
    <summary>Review: ${counted(results.length, "object")}, ${denied} denied, ${counted(findings, "finding")}</summary>
    ${items}
  </details>`;
}

export const diffPage = (
  { gateways, diff }: DiffReport,
  results: readonly Result[],
  pictures: readonly Picture[],
): string =>
  page({
    title: "patchwarden diff",
    summary: [
      diff
        ? gateways.map(effectList)
        : html`<p>${results.every(({ verdict }) => verdict.allowed) ? "The config does not change." : deniedNote}</p>`,
      verdicts(results),
      diff &&
        html`<details>
          <summary>The difference in Envoy's config</summary>
          <pre>${lines(stripVTControlCharacters(diff))}</pre>
        </details>`,
    ],
    pictures,
    hasChanges: true,
  });
