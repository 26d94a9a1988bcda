import { createHash } from "node:crypto";
import type { Picture } from "../../../features/picture/picture.js";
import { script, style } from "./assets.js";
import { drawing } from "./drawing.js";
import { html, Markup, type Content } from "./markup.js";

const hashOf = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

interface Page {
  readonly title: string;
  readonly summary: Content;
  readonly pictures: readonly Picture[];
  readonly hasChanges: boolean;
}

const checkbox = (name: string, label: string): Markup =>
  html`<label><input type="checkbox" name="${name}" /> ${label}</label>`;

/** One file that loads nothing. Its policy lets only its own script and style run. */
export function page({ title, summary, pictures, hasChanges }: Page): string {
  const policy = `default-src 'none'; style-src ${hashOf(style)}; script-src ${hashOf(script)}; base-uri 'none'; form-action 'none'`;
  const document = html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta http-equiv="Content-Security-Policy" content="${policy}" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${title}</title>
        ${new Markup(`<style>${style}</style>`)}
      </head>
      <body>
        <h1>${title}</h1>
        ${summary}
        <form hidden>
          <input
            type="search"
            name="text"
            aria-label="Filter routes"
            placeholder="Filter by host, path, owner, backend or patch"
          />
          ${hasChanges && checkbox("changed", "Changed")} ${checkbox("patched", "Patched")}
          ${checkbox("open", "No access control")}
          <output name="count"></output>
        </form>
        ${pictures.map(drawing)} ${new Markup(`<script>${script}</script>`)}
      </body>
    </html>`;
  return `${document.text}\n`;
}
