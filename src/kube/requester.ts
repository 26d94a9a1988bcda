/** Who asks for a change. */
export interface Requester {
  readonly username: string;
  readonly groups: readonly string[];
}

/** Whether the requester is one of these users or in one of these groups. */
export const isAmong = (requester: Requester | undefined, names: readonly string[]): boolean =>
  requester !== undefined && [requester.username, ...requester.groups].some((name) => names.includes(name));
