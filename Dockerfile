FROM node:26-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY .ci/build.mjs .ci/bundle.mjs .ci/
COPY db db
COPY src src
COPY workers workers
RUN npm run build
# Without the optional Postgres binaries, the image has no embedded database: DATABASE_URL is required.
RUN npm ci --ignore-scripts --omit=dev --omit=optional

FROM node:26-bookworm-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git openssh-client tini \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/gatefleet
COPY --from=build /src/package.json ./
COPY --from=build /src/node_modules node_modules
COPY --from=build /src/dist dist
RUN ln -s /opt/gatefleet/dist/bin/main.js /usr/local/bin/gatefleet \
  && install --directory --owner=1000 --group=1000 --mode=700 /var/lib/gatefleet

# A worker and a server answer on the same port, so one health check fits both.
ENV GATEFLEET_HOME=/var/lib/gatefleet GATEFLEET_HOST=0.0.0.0 GATEFLEET_PORT=4870 GATEFLEET_WORKER_PORT=4870
USER 1000:1000
EXPOSE 4870
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["node", "--eval", "fetch(`http://127.0.0.1:${process.env.GATEFLEET_PORT}/healthz`).then((answer) => process.exit(answer.ok ? 0 : 1))"]
ENTRYPOINT ["tini", "--", "gatefleet"]
CMD ["worker"]
