import type { SourceFlags } from "../flags.js";

export interface ServeFlags extends SourceFlags {
  readonly port: number;
  readonly host?: string;
  readonly warnOnly?: boolean;
  readonly namespace: string;
  readonly twinPod?: string;
  readonly envoyPod?: string;
  readonly envoyImage?: string;
  readonly certDir: string;
  readonly certSecret?: string;
  readonly certName?: readonly string[];
  readonly certOverlap: number;
  readonly webhookConfiguration: string;
  readonly pathToken?: boolean;
  readonly clientCa?: string;
  readonly clientName?: readonly string[];
  readonly supply: boolean;
  readonly followRenames: boolean;
  readonly suspend: boolean;
  readonly audit: boolean;
  readonly auditInterval: number;
  readonly historyKeep: number;
  readonly shutdownDelay: number;
  readonly logLevel: string;
}
