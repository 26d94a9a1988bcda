/** Such as `v1.9.0`, from a tag or a label that starts with a version. */
export function versionIn(text: string | undefined): string | undefined {
  const version = /^v?(\d+\.\d+\.\d+)/.exec(text ?? "")?.[1];
  return version && `v${version}`;
}

/** Envoy's tags name a variant first, as in `distroless-v1.39.0`. */
export const imageVersion = (image: string | undefined): string | undefined =>
  versionIn(/:(?:[a-z]+-)*([^:/@]+)(@|$)/.exec(image ?? "")?.[1]);

/** A name without a registry is Docker Hub's. */
const withoutHub = (image: string): string => image.replace(/^(index\.)?docker\.io\//, "");

export const isSameImage = (one: string, other: string): boolean => withoutHub(one) === withoutHub(other);
