import type { Manifest } from "../adapters/files/manifests.js";
import { installsAmong, readControllerConfig, type FoundInstall } from "../adapters/files/settings.js";
import { InputError, labelOf } from "../adapters/files/text.js";
import { canonicalText, type JsonObject } from "../lib/json.js";
import { listed } from "../lib/text.js";
import type { Commit } from "./commit.js";

/** The controller's settings, as files give them. */
export interface Settings {
  readonly config?: JsonObject;
  /** Where they come from, if no flag gave them. */
  readonly note?: string;
  /** The old tree has others. */
  readonly areChanged?: boolean;
  /** What the change does to Envoy Gateway itself that no review covers. */
  readonly unchecked?: string;
}

function settingsOf(installs: readonly FoundInstall[]): Settings {
  const known = installs.filter(({ config }) => config);
  const [found, ...others] = new Map(known.map((each) => [canonicalText(each.config), each])).values();
  if (found && others.length === 0)
    return { config: found.config, note: `with the settings in ${labelOf(found.file)}` };
  const files = listed((found ? [found, ...others] : installs).map(({ file }) => labelOf(file)));
  const why = found ? `, as ${files} differ` : files && `, as some values for ${files} are in a Secret or are not here`;
  return {
    note: `with assumed settings${why}: patch policies and Backends are enabled, and the rest is at its defaults. Give yours with --envoy-gateway-config`,
  };
}

/** Undefined where the old tree's file is broken, which the change may repair. */
function earlierSettings(
  file: string,
  text: string | undefined,
  current: JsonObject | undefined,
): JsonObject | undefined {
  try {
    return text === undefined ? current : readControllerConfig(file, text);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

function uncheckedChange(old: readonly FoundInstall[], next: readonly FoundInstall[]): string | undefined {
  if (old.length > 0 && next.length === 0)
    return "The change takes Envoy Gateway itself out of these files, and was judged as if that still ran";
  const [from, to] = [old, next].map((installs) =>
    listed([...new Set(installs.flatMap(({ version }) => version ?? []))].sort()),
  );
  return from && to && from !== to
    ? `The change takes Envoy Gateway from ${from} to ${to}, which was not compared. \`patchwarden upgrade\` shows what that breaks`
    : undefined;
}

/** `file` is that of `--envoy-gateway-config`. `old` and `next` are all the manifests without the commit and with it. */
export function readSettings(
  file: string | undefined,
  commit: Commit | undefined,
  manifests: { readonly old: readonly Manifest[]; readonly next: readonly Manifest[] },
): Settings {
  const next = installsAmong(manifests.next);
  const settings =
    file === undefined ? settingsOf(next) : { config: readControllerConfig(file, commit?.settings?.next) };
  if (!commit?.trees) return settings;
  const old = installsAmong(manifests.old);
  const earlier =
    file === undefined ? settingsOf(old).config : earlierSettings(file, commit.settings?.old, settings.config);
  const areChanged = canonicalText(settings.config) !== canonicalText(earlier);
  return { ...settings, areChanged, unchecked: uncheckedChange(old, next) };
}
