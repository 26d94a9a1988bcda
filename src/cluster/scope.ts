import type { Controller } from "../kube/controller.js";
import { subjectOf, type KubeObject } from "../kube/object.js";
import { MemoryStore } from "../kube/store.js";
import { isWatched } from "../kube/watched.js";
import { equal } from "../xds/json.js";

/** The objects of `all` that Envoy Gateway watches, kept current as they and their namespaces' labels change. */
export class Scope {
  readonly objects = new MemoryStore();

  constructor(
    private readonly all: MemoryStore,
    private controller: Controller,
  ) {
    this.#sortAll();
    all.subscribe((change) => {
      const subject = subjectOf(change);
      if (change.after) this.#sort(subject);
      else this.objects.delete(subject);
      if (subject.kind === "Namespace" && !equal(change.before?.metadata.labels, change.after?.metadata.labels))
        this.#sortAll(subject.metadata.name);
    });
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
    if (!isWatched(object, this.all, this.controller)) this.objects.delete(object);
    else if (this.objects.get(object.kind, namespace, name) !== object) this.objects.put(object);
  }
}
