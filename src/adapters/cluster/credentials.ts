import { readFile } from "node:fs/promises";
import type { OutgoingHttpHeaders } from "node:http";
import { KubeConfig, type Cluster } from "@kubernetes/client-node";
import { objectAt, stringAt, stringsAt, type JsonObject } from "../../lib/json.js";
import { execPlugin, type Credential } from "./exec-plugin.js";

type RequestOptions = Parameters<KubeConfig["applyToHTTPSOptions"]>[0];

function impersonation(user: JsonObject): OutgoingHttpHeaders {
  const extra = objectAt(user, "as-user-extra") ?? {};
  const headers: [string, string | string[] | undefined][] = [
    ["Impersonate-User", stringAt(user, "as")],
    ["Impersonate-Uid", stringAt(user, "as-uid")],
    ["Impersonate-Group", [...stringsAt(user, "as-groups")]],
  ];
  for (const key of Object.keys(extra))
    headers.push([`Impersonate-Extra-${encodeURIComponent(key)}`, [...stringsAt(extra, key)]]);
  return Object.fromEntries(headers.filter(([, value]) => value?.length));
}

/**
 * One context of a kubeconfig, with the parts of its user that the library reads otherwise than kubectl: it ignores
 * `tokenFile` and impersonated groups, and starts an `exec` plugin for each request, with no way to prompt.
 */
export class AuthenticatingKubeConfig extends KubeConfig {
  readonly #user: JsonObject;
  readonly #plugin: (() => Promise<Credential>) | undefined;

  /** The context, its cluster and its user all take the name of `cluster`. */
  constructor(cluster: Cluster, user: JsonObject) {
    super();
    const { name } = cluster;
    const exec = objectAt(user, "exec");
    this.#user = user;
    this.#plugin = exec && execPlugin(exec, cluster);
    const forLibrary = {
      name,
      authProvider: objectAt(user, "auth-provider"),
      certData: stringAt(user, "client-certificate-data"),
      certFile: stringAt(user, "client-certificate"),
      keyData: stringAt(user, "client-key-data"),
      keyFile: stringAt(user, "client-key"),
      username: stringAt(user, "username"),
      password: stringAt(user, "password"),
    };
    const contexts = [{ name, cluster: name, user: name }];
    this.loadFromOptions({ clusters: [cluster], users: [forLibrary], contexts, currentContext: name });
  }

  override async applyToHTTPSOptions(options: RequestOptions): Promise<void> {
    const { token, cert, key } = await this.#credential();
    const authorization = token && { Authorization: `Bearer ${token}` };
    const headers = Object.assign({}, options.headers, impersonation(this.#user), authorization);
    await super.applyToHTTPSOptions(Object.assign(options, { headers }, cert && { cert, key }));
  }

  /** A token file is read each time, since it may be rotated. */
  async #credential(): Promise<Partial<Credential>> {
    const file = stringAt(this.#user, "tokenFile");
    const token = file ? (await readFile(file, "utf8")).trim() : stringAt(this.#user, "token");
    return token || !this.#plugin ? { token } : this.#plugin();
  }
}
