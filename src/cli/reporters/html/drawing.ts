import type {
  DrawnHost,
  DrawnListener,
  DrawnProtection,
  DrawnRoute,
  Mark,
  Picture,
} from "../../../features/picture/picture.js";
import { gapNames } from "../../../traffic/table/protections.js";
import type { ProtectionKind } from "../../../traffic/table/types.js";
import { html, type Markup } from "./markup.js";

const labels: Readonly<Record<ProtectionKind, string>> = {
  tls: "TLS",
  "client-certificate": "client certificate",
  jwt: "JWT",
  oidc: "OIDC",
  "basic-auth": "basic auth",
  "api-key": "API key",
  "ext-auth": "ext auth",
  rbac: "RBAC",
  "local-rate-limit": "local rate limit",
  "global-rate-limit": "global rate limit",
};

const admitsAnyone = ({ kind, mark }: DrawnProtection): boolean =>
  mark === "removed" || kind === "tls" || kind.endsWith("rate-limit");

export const chip = (style: string, text: string, title?: string): Markup =>
  html`<span class="chip ${style}" ${title && html` title="${title}"`}>${text}</span> `;

const markChip = (mark: Mark | undefined): Markup | undefined => mark && chip(mark, mark);

const patchChips = (policies: readonly string[]): Markup[] => policies.map((id) => chip("patch", `patch ${id}`));

function protectionChip({ kind, gaps, owner, mark }: DrawnProtection): Markup {
  const change = mark === "added" ? "gains " : mark === "removed" ? "loses " : "";
  const text = `${change}${labels[kind]}${gaps.length > 0 ? ` (${gaps.map((gap) => gapNames[gap]).join(", ")})` : ""}`;
  return chip(mark ?? (gaps.length > 0 ? "changed" : "guard"), text, owner);
}

/** `isPatched` is whether a patch writes to its listener or its host. */
function routeRow(route: DrawnRoute, isPatched: boolean): Markup {
  const {
    match,
    name,
    owner,
    protections,
    filters,
    destination,
    formerDestination,
    patches,
    backendPatches,
    mark,
    effects,
  } = route;
  const flags = [
    mark && "changed",
    (isPatched || patches.length + backendPatches.length > 0) && "patched",
    protections.every(admitsAnyone) && "open",
  ];
  return html`<li class="route ${mark}" data-flags="${flags.filter(Boolean).join(" ")}" title="${name}">
    <div class="box"><code>${match}</code> ${markChip(mark)}${patchChips(patches)}<small>${owner}</small></div>
    <div class="way">${protections.map(protectionChip)}${filters.map((filter) => chip("filter", filter))}</div>
    <div class="box">
      ${formerDestination && html`<del>${formerDestination}</del> `}${destination} ${patchChips(backendPatches)}
    </div>
    ${effects.length > 0 && html`<small class="effects">Requests ${effects.join("; ")}.</small>`}
  </li>`;
}

const hostBlock = ({ domains, patches, routes }: DrawnHost, isPatched: boolean): Markup =>
  html`<div class="host">
    <h4>${domains} ${patchChips(patches)}</h4>
    <ol>
      ${routes.map((route) => routeRow(route, isPatched || patches.length > 0))}
    </ol>
  </div>`;

const listenerBlock = ({ title, name, serverNames, patches, mark, alerts, hosts }: DrawnListener): Markup =>
  html`<div class="listener">
    <div class="card">
      <h3>${title} ${markChip(mark)}</h3>
      <small>${name}</small>${serverNames.length > 0 && html`<small>for ${serverNames.join(", ")}</small>`}
      ${patchChips(patches)}${alerts.map((alert) => chip("alert", alert))}
    </div>
    <div class="hosts">
      ${hosts.length > 0 ? hosts.map((host) => hostBlock(host, patches.length > 0)) : html`<p>No routes.</p>`}
    </div>
  </div>`;

/** Each listener, with its routes in the order in which Envoy tries them. */
export const drawing = ({ gateway, listeners, notes }: Picture): Markup =>
  html`<section class="gateway">
    <h2>${gateway}</h2>
    ${notes.length > 0 && html`<p>${notes.join(" ")}</p>`}
    ${
      listeners.length > 0 &&
      html`<div class="columns">
        <span>Listener</span><span>Host and route</span><span>Protections and filters</span><span>Backend</span>
      </div>`
    }
    ${listeners.map(listenerBlock)}
  </section>`;
