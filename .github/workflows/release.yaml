# Publishes the images and the chart to this repository's packages when a version is tagged.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - name: Check that the tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
      - run: npm ci && npm run typecheck && npm run lint && npm test

  publish:
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - name: Name the image and the chart
        run: |
          {
            echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}"
            echo "CHARTS=oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
            echo "VERSION=${GITHUB_REF_NAME#v}"
          } >> "$GITHUB_ENV"
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: azure/setup-helm@v4
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          sbom: true
          tags: ${{ env.IMAGE }}:${{ env.VERSION }}
      - uses: docker/build-push-action@v6
        with:
          context: .
          target: ci
          platforms: linux/amd64,linux/arm64
          push: true
          sbom: true
          tags: ${{ env.IMAGE }}:${{ env.VERSION }}-ci
      - name: Publish the chart and the plain manifests, with that image as their default
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          yq --inplace '.image.repository = strenv(IMAGE)' manifests/chart/values.yaml
          helm package manifests/chart
          helm push "patchwarden-$VERSION.tgz" "$CHARTS"
          manifests/render > install.yaml
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md." install.yaml
