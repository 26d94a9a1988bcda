FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json esbuild.config.js ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts && find src -name '*.ts' -delete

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
