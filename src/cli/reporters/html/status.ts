import { stripVTControlCharacters } from "node:util";
import type { Status } from "../../../app/status.js";
import type { Picture } from "../../../features/picture/picture.js";
import type { Rejection } from "../../../features/status/rejections.js";
import type { PolicySummary } from "../../../features/status/summary.js";
import { counted, listed, quoted } from "../../../lib/text.js";
import { statusText } from "../status.js";
import { chip } from "./drawing.js";
import { html, lines, type Markup } from "./markup.js";
import { page } from "./page.js";

function policyRow({ policy, gateway, state, fields, notes, findings = [] }: PolicySummary): Markup {
  const style =
    state === "applied" || state === "probable"
      ? "added"
      : state === "rejected" || state === "failed"
        ? "alert"
        : "changed";
  const problems = findings
    .filter(({ severity }) => severity !== "info")
    .map(({ code, message }) => `[${code}] ${message}`);
  return html`<tr>
    <td>${policy}</td>
    <td>${gateway}</td>
    <td>${chip(style, state)}</td>
    <td>${listed(fields, 3)}${[...notes, ...problems].map((note) => html`<small>${note}</small>`)}</td>
  </tr>`;
}

const rejectionItem = ({ gateway, type, name, pods, reason, cure }: Rejection): Markup =>
  html`<p>
    ${chip("alert", "rejected")} ${gateway}: ${type} ${quoted(name)}, by ${counted(pods.length, "pod")}
    <small>Reason: ${reason}</small><small>Cure: ${cure}</small>
  </p>`;

/** Without `pictures`, the account may not read the config. */
export const statusPage = (status: Status, pictures: readonly Picture[] | undefined): string =>
  page({
    title: "patchwarden status",
    summary: [
      status.policies.length === 0
        ? html`<p>There are no patch policies.</p>`
        : html`<table>
            <tr>
              <th>Policy</th>
              <th>Gateway</th>
              <th>State</th>
              <th>Fields and findings</th>
            </tr>
            ${status.policies.map(policyRow)}
          </table>`,
      status.rejections.map(rejectionItem),
      status.problems.map((problem) => html`<p>${problem}</p>`),
      !pictures && html`<p>This is what the audit last reported. This account may not read the routes.</p>`,
      html`<details>
        <summary>Each pod</summary>
        <pre>${lines(stripVTControlCharacters(statusText(status)))}</pre>
      </details>`,
    ],
    pictures: pictures ?? [],
    hasChanges: false,
  });
