# For the target `ci`. Give the versions that your cluster runs.
ARG ENVOY_GATEWAY=v1.9.0
ARG ENVOY=v1.39.3

FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json esbuild.config.js ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts && find src -name '*.ts' -delete

FROM docker.io/envoyproxy/gateway:${ENVOY_GATEWAY} AS gateway
FROM docker.io/envoyproxy/envoy:distroless-${ENVOY} AS envoy
FROM registry.k8s.io/kubectl:v1.34.3 AS kubectl

FROM node:24-slim AS helm
ARG TARGETARCH
ADD https://get.helm.sh/helm-v4.2.0-linux-${TARGETARCH}.tar.gz /helm.tar.gz
RUN tar -xzf helm.tar.gz --strip-components=1 linux-${TARGETARCH}/helm

# The commands with all that they run, for a container that cannot make namespaces: docker build --target ci
FROM node:24-slim AS ci
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git && rm -rf /var/lib/apt/lists/*
# A CI system checks out as another user.
RUN git config --file etc/gitconfig safe.directory '*'
COPY --from=gateway /usr/local/bin/envoy-gateway /usr/local/bin/
COPY --from=envoy /usr/local/bin/envoy /usr/local/bin/
COPY --from=kubectl /usr/local/bin/kubectl /usr/local/bin/
COPY --from=helm /helm /usr/local/bin/
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY --from=build /app/src /app/src
# Envoy Gateway insists on the first two folders.
RUN install -d -m 1777 certs var/lib/eg/wasm && chmod +x app/dist/cli/main.js && ln -s /app/dist/cli/main.js usr/local/bin/patchwarden
ENV NODE_ENV=production HOME=/tmp PATCHWARDEN_CONFINEMENT=container
USER 65532:65532
WORKDIR /repo
CMD ["patchwarden", "--help"]

# The webhook, which is the default target.
FROM node:24-slim
WORKDIR /app
ENV NODE_ENV=production
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
# What is left of src is the data that the code reads.
COPY --from=build /app/src src
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["--help"]
