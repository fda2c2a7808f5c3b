# Assay builds this image itself. The base needs Node 26 and coreutils, and either Chromium or Debian's apt.
ARG BASE_IMAGE=node:26-bookworm-slim
FROM ${BASE_IMAGE}
USER 0
RUN node -e 'if (parseInt(process.versions.node) < 26) { console.error("Assay requires Node 26 or later, but SERVICE_SANDBOX_BASE_IMAGE has " + process.version); process.exit(1) }'
RUN command -v chromium || (apt-get update \
  && apt-get install -y --no-install-recommends chromium fonts-liberation \
  && rm -rf /var/lib/apt/lists/*)
COPY assay /assay
USER 65534:65534
