import { keyOf, subjectOf, type Change, type KubeObject } from "../../kube/object.js";
import { withChanges, type ObjectStore, type WatchedStore } from "../../kube/store.js";
import type { ObjectOf } from "../../kube/types.js";
import type { ScopedStore } from "./scope.js";
import { slim } from "./slim.js";

interface Pending {
  readonly change: Change;
  readonly expiry: NodeJS.Timeout;
}

/** Whether the stored object shows that an admitted change has happened, or no longer can. */
function isSettled({ before, after }: Change, stored: KubeObject | undefined): boolean {
  const isSame = stored !== undefined && stored.metadata.uid === (after ?? before).metadata.uid;
  if (!after) return !isSame || stored.metadata.deletionTimestamp !== undefined;
  if (!isSame) return false;
  // A write is conditional on the version that it was reviewed against, so any later version is it or has beaten it.
  return !before || Number(stored.metadata.resourceVersion) > Number(before.metadata.resourceVersion);
}

/**
 * Stored objects, with the changes that were admitted a moment ago laid over them. One `kubectl apply` sends its next
 * object sooner than a watch reports the last. Nothing says whether an admitted change was stored, so each is forgotten
 * when the store shows it, or after `lifetime` milliseconds.
 */
export class RecentStore implements WatchedStore {
  readonly #pending = new Map<string, Pending>();
  readonly #views = new Map<string, ObjectStore>();
  readonly #listeners = new Set<(change: Change) => void>();
  readonly #unsubscribe: () => void;

  constructor(
    private readonly stored: ScopedStore,
    private readonly lifetime = 10_000,
  ) {
    this.#unsubscribe = stored.subscribe((change) => this.#observe(change));
  }

  list<K extends string>(kind: K): readonly ObjectOf<K>[] {
    return this.#view(kind).list(kind);
  }

  get<K extends string>(kind: K, namespace: string | undefined, name: string): ObjectOf<K> | undefined {
    return this.#view(kind).get(kind, namespace, name);
  }

  subscribe(listener: (change: Change) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Remembers a change that the validating webhook admitted. A dry run must never be passed here. */
  admitted(admitted: Change): void {
    const change: Change = admitted.after ? { before: admitted.before, after: slim(admitted.after) } : admitted;
    const subject = subjectOf(change);
    if (!this.stored.covers(subject)) return;
    const [shown, stored] = [find(this, subject), find(this.stored, subject)];
    // Admission comes before the API server finds that the name is taken.
    if (!change.before && shown && shown === stored) return;
    this.#forget(subject);
    if (!isSettled(change, stored)) {
      const expiry = setTimeout(() => this.#expire(change), this.lifetime).unref();
      this.#pending.set(keyOf(subject), { change, expiry });
    }
    this.#announce(subject, shown);
  }

  close(): void {
    this.#unsubscribe();
    for (const { expiry } of this.#pending.values()) clearTimeout(expiry);
  }

  #observe(observed: Change): void {
    const subject = subjectOf(observed);
    const change = this.#pending.get(keyOf(subject))?.change;
    const shown = change ? change.after : observed.before;
    const isGone = !observed.after && subject.metadata.uid === change?.after?.metadata.uid;
    const isTaken = !observed.before && !change?.before;
    if (change && !isGone && !isTaken && !isSettled(change, observed.after)) return;
    this.#forget(subject);
    this.#announce(subject, shown);
  }

  #expire(change: Change): void {
    this.#forget(subjectOf(change));
    this.#announce(subjectOf(change), change.after);
  }

  #forget(subject: KubeObject): void {
    clearTimeout(this.#pending.get(keyOf(subject))?.expiry);
    this.#pending.delete(keyOf(subject));
  }

  #announce(subject: KubeObject, before: KubeObject | undefined): void {
    this.#views.delete(subject.kind);
    const after = find(this, subject);
    const change = after ? { before, after } : before && { before };
    if (change && before !== after) for (const listener of this.#listeners) listener(change);
  }

  #view(kind: string): ObjectStore {
    let view = this.#views.get(kind);
    if (!view) {
      const changes = [...this.#pending.values()].map(({ change }) => change);
      view = withChanges(
        this.stored,
        changes.filter((change) => subjectOf(change).kind === kind),
      );
      this.#views.set(kind, view);
    }
    return view;
  }
}

const find = (store: ObjectStore, { kind, metadata }: KubeObject): KubeObject | undefined =>
  store.get(kind, metadata.namespace, metadata.name);
