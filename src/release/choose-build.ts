import { numberAt, objectAt, objectsAt, stringAt, stringsAt, type JsonObject } from "../lib/json.js";
import { memoised, memoisedWith } from "../lib/memo.js";
import { Extensions, type Build, type StockBuild } from "./build.js";
import type { Release } from "./release.js";
import { compareVersions, minorOf } from "./version.js";

/** The minor version of the Envoy that reported this bootstrap. */
export function reportedVersion(bootstrap: JsonObject | undefined): string | undefined {
  const version = objectAt(bootstrap, "node", "user_agent_build_version", "version");
  return version && `${numberAt(version, "major_number") ?? 0}.${numberAt(version, "minor_number") ?? 0}`;
}

const reportedExtensions = memoisedWith((bootstrap: JsonObject, { extensions: stock }: StockBuild) => {
  const reported = objectsAt(bootstrap, "node", "extensions")
    .filter((extension) => extension.disabled !== true)
    .map((extension) => ({
      category: stringAt(extension, "category") ?? "",
      name: stringAt(extension, "name") ?? "",
      types: stringsAt(extension, "type_urls"),
    }));
  const isStock =
    reported.length === stock.all.length && reported.every(({ category, name }) => stock.hasName(category, name));
  return isStock ? stock : new Extensions(reported);
});

/** Memos are keyed by the build, so equal builds are one object. */
const interned = memoisedWith((_extensions: Extensions, _stock: StockBuild) => new Map<string, Build>());

function intern(build: Build): Build {
  const known = interned(build.extensions, build.stock);
  const key = `${build.version} ${build.unlisted}`;
  if (!known.has(key)) known.set(key, build);
  return known.get(key) ?? build;
}

/** The official images are `envoy`, `envoy-distroless` and `envoy-contrib`, in any registry, with tags like these. */
const officialName = /^envoy(-contrib)?(-distroless|-debug)?$/;
const officialTag = /^(contrib-)?(distroless-|debug-|tools-)?v1\.\d+(\.\d+|-latest)?$/;

/** What an image's name tells. One with no tag has that of the release's own image. */
function readImage(image: string): Partial<Pick<Build, "version" | "unlisted">> {
  const [, name = "", tag] = /([^/:@]*)(?::([^/:@]*))?(?:@[^/]*)?$/.exec(image) ?? [];
  const version = /(?<![\d.])1\.[3-9]\d(?!\d)/.exec(tag ?? "")?.[0];
  const isOfficial = officialName.test(name) && (tag === undefined ? !image.includes("@") : officialTag.test(tag));
  return { version, unlisted: !isOfficial ? "any" : `${name} ${tag}`.includes("contrib") ? "contrib" : "none" };
}

export interface BuildSigns {
  /** As a running proxy reports it. */
  readonly bootstrap?: JsonObject;
  /** The image, or only its repository, that the gateway's EnvoyProxy names. */
  readonly image?: string;
}

const listsExtensions = memoised((bootstrap: JsonObject) => objectsAt(bootstrap, "node", "extensions").length > 0);

const unreported = {};

const buildsByImage = memoisedWith((_bootstrap: JsonObject, _release: Release) => new Map<string | undefined, Build>());

/** What a proxy reports, or else what the image's name tells, or else the Envoy that the release deploys. */
export function buildOf(release: Release, signs: BuildSigns = {}): Build {
  const known = buildsByImage(signs.bootstrap ?? unreported, release);
  const build = known.get(signs.image) ?? chooseBuild(release, signs);
  // Anyone who may write an EnvoyProxy can name any image.
  if (known.size < 100) known.set(signs.image, build);
  return build;
}

function chooseBuild(release: Release, { bootstrap, image }: BuildSigns): Build {
  const named = image === undefined ? {} : readImage(image);
  const version = reportedVersion(bootstrap) ?? named.version ?? release.envoy;
  const stock = release.stockBuild(version);
  if (bootstrap && listsExtensions(bootstrap))
    return intern({ version, stock, extensions: reportedExtensions(bootstrap, stock), unlisted: "none" });
  const isNewer = compareVersions(version, minorOf(stock.version)) > 0;
  return intern({
    version,
    stock,
    extensions: stock.extensions,
    unlisted: isNewer ? "any" : (named.unlisted ?? "none"),
  });
}
