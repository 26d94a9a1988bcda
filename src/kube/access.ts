import type { Requester } from "./requester.js";

/** What a SubjectAccessReview asks about. Without `namespace` or `name`, it asks about all. */
export interface Access {
  readonly verb: string;
  readonly group: string;
  readonly resource: string;
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name?: string;
}

/** Rejects if the API server gives no answer. */
export type MayDo = (requester: Requester, access: Access) => Promise<boolean>;
