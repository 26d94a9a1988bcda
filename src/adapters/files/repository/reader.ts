import { join, relative, resolve, sep } from "node:path";
import ignore from "ignore";
import { knownKinds } from "../../../kube/kinds.js";
import { parseManifests, type Manifest } from "../manifests.js";
import { decodeText, InputError } from "../text.js";
import { isInside, type Tree } from "./tree.js";

export interface ReadOptions {
  /** For manifests that name none. */
  readonly namespace?: string;
  /** Patterns as in `.gitignore`. */
  readonly exclude?: readonly string[];
  /** Files of Helm values. */
  readonly values?: readonly string[];
  readonly helmRelease?: string;
  /** What is broken is skipped whatever it holds, as in the tree before a change that may repair it. */
  readonly lenient?: boolean;
  /** Called before each step that may take long. */
  readonly onRead?: (path: string) => void;
}

export const isManifestName = (name: string): boolean => /\.(ya?ml|json)$/i.test(name);

/* These search the text, which need not parse. */

const gatewayApi = /apiVersion["']?: *["']?(gateway\.networking\.k8s\.io|gateway\.envoyproxy\.io|patchwarden\.dev)\//;
const kinds = [...knownKinds.map(({ kind }) => kind), "Secret"].join("|");
const ownKind = new RegExp(`^kind: *["']?(${kinds})\\b`, "m");
const kindInFlow = new RegExp(`[{,]\\s*["']?kind["']?: *["']?(${kinds})\\b`);

export const holdsGatewayObjects = (text: string): boolean => gatewayApi.test(text);

/** A Flux Kustomization or an Argo CD Application, without which all that it deploys would go unread. */
export const deploysOthers = (text: string): boolean =>
  /apiVersion\W+kustomize\.toolkit\.fluxcd\.io\/|^kind: *Application\s*$/m.test(text);

export const holdsReadKinds = (text: string): boolean =>
  gatewayApi.test(text) || ownKind.test(text) || (kindInFlow.test(text) && text.includes("apiVersion"));

/** For a glance at files. What is broken in them is reported if they are read for their objects. */
export function quietly<T>(read: () => readonly T[]): readonly T[] {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}

/** What the readers of one folder share: its files, and the record of what was left out. */
export class Reader {
  /** What was left out or assumed, by the sentence that says so. */
  readonly remarks = new Map<string, Set<string>>();
  /** The real paths of the files that were read or accounted for. */
  readonly used = new Set<string>();
  /** What `lenient` skipped although a review would read it. */
  readonly unreadable: string[] = [];
  /** Why each kustomization that was skipped cannot be built, by its file. */
  readonly brokenKustomizations = new Map<string, string>();
  /** The names that Argo CD Applications give this repository, where that can be told. */
  ownRepositories: ReadonlySet<string> = new Set();
  readonly #texts = new Map<string, string>();
  readonly #excluded;

  constructor(
    readonly tree: Tree,
    readonly root: string,
    readonly options: ReadOptions,
  ) {
    this.#excluded = ignore.default({ ignorecase: false, allowRelativePaths: true });
    this.#excluded.add((options.exclude ?? []).map((pattern) => pattern.replace(/^\.\//, "/")));
  }

  remark(sentence: string, item: string): void {
    this.remarks.set(sentence, (this.remarks.get(sentence) ?? new Set<string>()).add(item));
  }

  realOf(path: string): string {
    return this.tree.find(path)?.real ?? resolve(path);
  }

  /** A pattern may start from the folder that is read, or from the working directory. */
  isExcluded(path: string): boolean {
    if (!this.options.exclude?.length) return false;
    const end = this.tree.find(path)?.isFolder ? "/" : "";
    return [this.root, "."].some((start) => {
      const way = relative(start, path).replaceAll(sep, "/");
      return way !== "" && isInside(start, path) && this.#excluded.ignores(way + end);
    });
  }

  /** Hidden entries are left out, as a mounted ConfigMap repeats its files there, and so are links to folders. */
  entriesOf(folder: string): { files: string[]; folders: string[] } {
    const entries = { files: [] as string[], folders: [] as string[] };
    for (const name of this.tree.list(folder)) {
      const path = join(folder, name);
      if (/^(\.\.|\.git$|node_modules$)/.test(name) || this.isExcluded(path)) continue;
      const entry = this.tree.find(path);
      const isLink = entry?.real !== join(this.realOf(folder), name);
      if (name.startsWith(".")) {
        if (!isLink && this.#gatewayFilesAt(path).length > 0)
          this.remark("Skipped as hidden, unless you name it", path);
      } else if (entry?.isFolder && !isLink) entries.folders.push(path);
      else if (entry?.isFolder === false && isManifestName(name)) entries.files.push(path);
      else if (isManifestName(name)) this.remark("Skipped as a link to nothing in the repository", path);
    }
    return entries;
  }

  #gatewayFilesAt(path: string): readonly string[] {
    return quietly(() => {
      if (!this.tree.find(path)?.isFolder)
        return isManifestName(path) && holdsGatewayObjects(this.roughText(path)) ? [path] : [];
      const { files, folders } = this.entriesOf(path);
      return [...files, ...folders].flatMap((inner) => this.#gatewayFilesAt(inner));
    });
  }

  /** For searching, whatever the encoding. */
  roughText(file: string): string {
    const text =
      this.#texts.get(file) ??
      this.tree
        .read(file)
        .toString("latin1")
        .replace(/^[\x80-\xff]+|\0/g, "");
    this.#texts.set(file, text);
    return text;
  }

  text(file: string): string {
    return decodeText(this.tree.read(file), file);
  }

  /** A failure is an error only where it may hide something that a review reads. */
  orSkip(path: string, matters: boolean, read: () => Manifest[]): Manifest[] {
    this.options.onRead?.(path);
    try {
      return read();
    } catch (error) {
      if (!(error instanceof InputError) || (matters && !this.options.lenient)) throw error;
      if (matters) this.unreadable.push(path);
      else this.remark("Skipped as unreadable, with nothing for a gateway in it", path);
      return [];
    }
  }

  /** The objects of a file, or none if it is broken. The file does not count as read. */
  glanceAt(file: string): readonly Manifest[] {
    return quietly(() => parseManifests(this.text(file), file, undefined, { skipOthers: true }));
  }

  manifestsIn(file: string, namespace: string | undefined): Manifest[] {
    this.used.add(this.realOf(file));
    const text = this.roughText(file);
    return this.orSkip(file, holdsReadKinds(text) || deploysOthers(text), () => {
      const manifests = parseManifests(this.text(file), file, namespace, { skipOthers: true });
      if (manifests.length === 0) this.remark("Skipped as no manifest", file);
      return manifests;
    });
  }
}
