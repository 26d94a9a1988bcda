import { stringAt, type Json } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { within, type Check } from "../compose.js";
import type { Rule } from "../rule.js";

/** The content of a DataSource that holds it inline. */
export function inlineBytes(source: Json | undefined): Buffer | undefined {
  const [text, base64] = [stringAt(source, "inline_string"), stringAt(source, "inline_bytes")];
  if (text !== undefined) return Buffer.from(text);
  return base64 === undefined ? undefined : Buffer.from(base64, "base64");
}

export const inlineText = (source: Json | undefined): string | undefined => inlineBytes(source)?.toString();

/** The system's CA bundle, which Envoy Gateway counts on its image to have, and what it mounts into each proxy. */
const alwaysThere = new Set([
  "/etc/ssl/certs/ca-certificates.crt",
  ...["ca.crt", "tls.crt", "tls.key"].map((file) => `/certs/${file}`),
  ...["xds-certificate.json", "xds-trusted-ca.json"].map((file) => `/sds/${file}`),
]);

/** A path that Envoy opens at load. */
export const proxyFile: Check<string> = (path, { report }) => {
  if (alwaysThere.has(path)) return;
  report("PW830", [], `Envoy refuses this unless it can open ${quoted(path)}`, "check that the proxy's pod has it");
};

const standardStreams = new Set(["/dev/stdout", "/dev/stderr", "/dev/null"]);

/** By its form, or because every Linux image has it. */
const folder = /(\/|^\/(dev|etc|home|proc|run|sys|tmp|usr|var|var\/log|var\/run|var\/tmp))$/;

/** A path that Envoy opens for writing at load. */
export const logFile: Check<string> = (path, context) => {
  if (folder.test(path)) context.report("PW217", [], `${quoted(path)} is a folder, not a log file`, "add a file name");
  else if (!standardStreams.has(path)) proxyFile(path, context);
};

/** A DataSource that Envoy reads at load. */
export const dataSource: Rule = (source, context) => {
  const [file, variable] = [stringAt(source, "filename"), stringAt(source, "environment_variable")];
  if (file !== undefined) proxyFile(file, within(context, "filename"));
  if (variable === undefined) return;
  const cause = `Envoy refuses this unless its environment has ${quoted(variable)}`;
  context.report("PW831", ["environment_variable"], cause, "check that the proxy's container sets it");
};

/** Applies a check to the text of a DataSource, where it is inline. */
export const content =
  (check: Check<string>): Rule =>
  (source, context) => {
    const text = inlineText(source);
    if (text !== undefined) check(text, within(context, "inline_string" in source ? "inline_string" : "inline_bytes"));
  };
