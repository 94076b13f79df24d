# Pushing the tag vX.Y.Z tests that commit, builds it and publishes a GitHub release with provenance.
#
# Two repository variables each turn on a further upload:
#   IMAGE_REGISTRY  the host of the registry that takes this workflow's token; the image goes to HOST/OWNER/REPOSITORY
#   PYPI_PUBLISH    "true", once PyPI knows this workflow as a trusted publisher
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    # The tests make namespaces and containers, as root on Debian 12. The version of Rust fixes the bytes.
    container:
      image: rust:1.95.0-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        run: test "v$(cargo pkgid | sed 's/.*[#@]//')" = "$GITHUB_REF_NAME"
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - name: Prepare the machine
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          apt-get update -qq
          apt-get install -qq --no-install-recommends maven openjdk-17-jdk-headless python3-venv
      - run: .ci/run
      - name: Test every architecture's files
        run: scripts/real-world all-architectures
      - run: scripts/release
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
          if-no-files-found: error

  alpine:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: dist
          path: dist
      - name: Install the package with Alpine's own apk
        run: |
          docker run --rm --volume "$PWD/dist:/dist:ro" alpine:3 \
            sh -ec 'apk add --allow-untrusted /dist/drainit_*_x86_64.apk; drainit -- true'

  publish:
    needs: alpine
    runs-on: ubuntu-24.04
    permissions:
      attestations: write
      contents: write
      id-token: write
      packages: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: dist
          path: dist
      - uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: dist/SHA256SUMS
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes

      - name: Push the image
        id: image
        if: vars.IMAGE_REGISTRY != ''
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          TOKEN: ${{ github.token }}
        run: |
          name=$REGISTRY/${GITHUB_REPOSITORY,,}
          echo "$TOKEN" | docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin
          skopeo copy --all --preserve-digests --digestfile digest \
            oci-archive:dist/drainit.oci.tar "docker://$name:${GITHUB_REF_NAME#v}"
          printf 'name=%s\ndigest=%s\n' "$name" "$(cat digest)" >>"$GITHUB_OUTPUT"
      - uses: actions/attest-build-provenance@v3
        if: vars.IMAGE_REGISTRY != ''
        with:
          subject-name: ${{ steps.image.outputs.name }}
          subject-digest: ${{ steps.image.outputs.digest }}
          push-to-registry: true

      - name: Set the wheels apart
        if: vars.PYPI_PUBLISH == 'true'
        run: mkdir wheels && cp dist/*.whl wheels
      - uses: pypa/gh-action-pypi-publish@release/v1
        if: vars.PYPI_PUBLISH == 'true'
        with:
          packages-dir: wheels
