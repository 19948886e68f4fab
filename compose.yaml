# echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
# docker compose up --build --scale worker=3
name: gatefleet

x-gatefleet: &gatefleet
  build: .
  restart: unless-stopped
  # The variables that your policies name, such as model keys and forge tokens.
  env_file: [{ path: gatefleet.env, required: false }]
  environment:
    DATABASE_URL: postgres://gatefleet:${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}@postgres/gatefleet
  depends_on:
    postgres: { condition: service_healthy }
  # Longer than GATE_SHUTDOWN_GRACE_SECONDS, so that a worker hands over before it is killed.
  stop_grace_period: 30s
  cap_drop: [ALL]
  read_only: true
  tmpfs: [/tmp]
  # One volume for each container, as its repository cache.
  volumes: [/var/lib/gatefleet]

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: gatefleet
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gatefleet]
      interval: 2s
      retries: 30

  serve:
    <<: *gatefleet
    command: [serve]
    ports: ["127.0.0.1:4870:4870"]
    security_opt: ["no-new-privileges:true"]

  worker:
    <<: *gatefleet
    command: [worker]
    # bubblewrap needs no capability and no root. It does need to make a user namespace (seccomp),
    # to mount inside it (AppArmor), and a /proc with nothing masked, to mount a new one (systempaths).
    # An Ubuntu host, from 24.04 on, also needs this, which cannot be set from a container:
    #   sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

volumes:
  postgres:
