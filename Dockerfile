# The service's image: API, worker and operator commands. It holds all that they need, so nothing is installed at run time.
ARG BASE_IMAGE=node:26-trixie-slim
ARG OSV_SCANNER_IMAGE=ghcr.io/google/osv-scanner:v2.2.2

FROM ${OSV_SCANNER_IMAGE} AS osv-scanner

FROM ${BASE_IMAGE} AS build
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node bin/build.js \
  && npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
  && mkdir -p /opt/assay/bin /opt/assay/sandbox \
  && mv dist node_modules package.json /opt/assay/ \
  && mv bin/ci-client.mjs /opt/assay/bin/ \
  && mv sandbox/Dockerfile /opt/assay/sandbox/

FROM ${BASE_IMAGE}
RUN (command -v git && command -v pg_dump) || (apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates git postgresql-client \
  && rm -rf /var/lib/apt/lists/*)
COPY --from=osv-scanner /osv-scanner /usr/local/bin/
COPY --from=build /opt/assay /opt/assay
# The command itself, without the launcher that sets up an embedded stack.
RUN printf '#!/bin/sh\nexec node /opt/assay/dist/cli/main.js "$@"\n' >/usr/local/bin/assay \
  && chmod 755 /usr/local/bin/assay \
  && install -d -o 1000 -g 1000 /var/lib/assay /var/cache/assay
ENV HOME=/var/lib/assay SERVICE_DATA_DIR=/var/lib/assay SERVICE_CACHE_DIR=/var/cache/assay HOST=0.0.0.0
# As in lib/portable/memory.js.
ENV MALLOC_ARENA_MAX=2 NODE_OPTIONS=--max-semi-space-size=16
USER 1000:1000
WORKDIR /var/lib/assay
EXPOSE 3000
ENTRYPOINT ["assay"]
CMD ["api"]
