/** How files and folders are read. */
export interface ReadFlags {
  readonly namespace?: string;
  readonly exclude?: string[];
  readonly values?: string[];
  readonly helmRelease?: string;
}

/** Where config comes from, and how strict a review is. */
export interface SourceFlags extends ReadFlags {
  readonly offline?: boolean;
  readonly configDump?: string[];
  readonly stats?: string[];
  readonly base?: string[];
  readonly resources?: string[];
  readonly envoyGateway?: string;
  readonly envoyGatewayConfig?: string;
  readonly envoy?: string;
  readonly twinDir?: string;
  readonly callExtensionServers?: boolean;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly controllerNamespace?: string;
  readonly adminUrl?: string[];
  readonly portForward?: boolean;
  readonly historyDir?: string;
  readonly historyNamespace?: string;
  readonly release?: string;
  readonly descriptors?: string;
  readonly failClosed?: boolean;
  readonly freezeRejected?: boolean;
  readonly anyOrderRequester?: string[];
}

/** What makes a commit besides its files. */
export interface ChangeFlags extends ReadFlags {
  readonly from?: string;
  readonly to?: string;
  readonly delete?: string[];
  readonly as?: string;
  readonly asGroup?: string[];
}
