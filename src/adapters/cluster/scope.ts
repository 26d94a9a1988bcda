import type { Controller } from "../../kube/controller.js";
import { subjectOf, type KubeObject } from "../../kube/object.js";
import { MemoryStore, type WatchedStore } from "../../kube/store.js";
import { isWatched } from "../../kube/watched.js";
import { equal } from "../../lib/json.js";

export interface ScopedStore extends WatchedStore {
  /** Whether the object would be here if it were stored. */
  covers(object: KubeObject): boolean;
}

/** The objects of `all` that Envoy Gateway watches, kept current as they and their namespaces' labels change. */
export class Scope extends MemoryStore implements ScopedStore {
  constructor(
    private readonly all: MemoryStore,
    private controller: Controller,
  ) {
    super();
    this.#sortAll();
    all.subscribe((change) => {
      const subject = subjectOf(change);
      if (change.after) this.#sort(subject);
      else this.delete(subject);
      if (subject.kind === "Namespace" && !equal(change.before?.metadata.labels, change.after?.metadata.labels))
        this.#sortAll(subject.metadata.name);
    });
  }

  covers(object: KubeObject): boolean {
    return isWatched(object, this.all, this.controller);
  }

  follow(controller: Controller): void {
    this.controller = controller;
    this.#sortAll();
  }

  #sortAll(namespace?: string): void {
    for (const object of this.all.kinds().flatMap((kind) => this.all.list(kind))) {
      if (namespace === undefined || object.metadata.namespace === namespace) this.#sort(object);
    }
  }

  #sort(object: KubeObject): void {
    const { namespace, name } = object.metadata;
    if (!this.covers(object)) this.delete(object);
    else if (this.get(object.kind, namespace, name) !== object) this.put(object);
  }
}
