# docs/deploy.md explains every mount, and what the agent can and cannot reach.

x-image: &image
  image: tamago:local
  # Otherwise compose first asks Docker Hub for this name.
  pull_policy: never
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  tamago:
    <<: *image
    # Here only: two services that build one image race to name it.
    build:
      context: .
      args:
        EXTRA_PACKAGES: ${TAMAGO_PACKAGES:-}
    depends_on:
      prepare: {condition: service_completed_successfully}
    restart: unless-stopped
    stop_grace_period: 20s
    # Only Tamago's own process has these. It needs them to run tools as another user.
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETUID]
    healthcheck:
      test: [CMD, tamago, health]
      interval: 30s
      timeout: 20s
      start_period: 30s
    logging:
      driver: json-file
      options: {max-size: 10m, max-file: "3"}
    extra_hosts: ["host.docker.internal:host-gateway"]
    env_file:
      - {path: .env, required: false}
    environment:
      - TAMAGO_CONFIG_BASE=/data
      - TAMAGO_WORKSPACE=/app/workspace
      - TAMAGO_WRITABLE_SKILLS=/private/skills
      - TAMAGO_UI_SOCKET=/data/ui.sock
      - TAMAGO_APPROVAL=${TAMAGO_APPROVAL:-auto}
      - TAMAGO_LLM_API_KEY
      - TAMAGO_LLM_API_BASE
      - TAMAGO_LLM_MODEL
      - TAMAGO_LLM_EFFORT
      - TAMAGO_LLM_FALLBACK
      - TAMAGO_LLM_TIMEOUT
      - TAMAGO_OLLAMA_CONTEXT
      - TAMAGO_TRANSCRIPTION_MODEL
      - TAMAGO_EMBEDDING_MODEL
      - TAMAGO_TELEGRAM_TOKEN
      - TAMAGO_TELEGRAM_ALLOW_USERS
      - TAMAGO_TELEGRAM_API_BASE
      - TAMAGO_TELEGRAM_POLL_TIMEOUT
      - TAMAGO_MATRIX_HOMESERVER
      - TAMAGO_MATRIX_TOKEN
      - TAMAGO_MATRIX_ALLOW_USERS
      - TAMAGO_CONTEXT_TOKENS
      - TAMAGO_MAX_LOOPS
      - TAMAGO_MAX_LOOP_ITERATIONS
      - TAMAGO_SUMMARY
      - TAMAGO_MAX_RETRIES
      - TAMAGO_COMMAND_TIMEOUT
      - TAMAGO_LOCK_TIMEOUT
      - TAMAGO_REWIND_MB
      - TAMAGO_REWIND_DAYS
      - TAMAGO_EDGE_DAYS
      - TAMAGO_DAILY_BUDGET_USD
      - TAMAGO_TIMEZONE
      - TAMAGO_TOOL_ENV
      - TAMAGO_WEB_ALLOW
      - TAMAGO_SEARCH
      - TAMAGO_SEARCH_URL
      - BRAVE_API_KEY
      - TAVILY_API_KEY
      - TAMAGO_LOG_LEVEL
      - OPENAI_API_KEY
      - ANTHROPIC_API_KEY
      - ANTHROPIC_WORKSPACE_ID
      - GEMINI_API_KEY
      - OLLAMA_API_KEY
      - OPENROUTER_API_KEY
      - DEEPSEEK_API_KEY
      - GITHUB_TOKEN
    volumes:
      - ${TAMAGO_WORKSPACE:-.}:/app/workspace
      - ${TAMAGO_CONFIG_BASE:-~/.tamago}/skills:/app/skills:ro
      - home:/home/tools

      # Tools cannot enter /data or /private.
      - data:/data
      - ${TAMAGO_CONFIG_BASE:-~/.tamago}:/private/config
      - ${TAMAGO_CONFIG_BASE:-~/.tamago}/skills:/private/skills
      - ${TAMAGO_WORKSPACE:-.}:/private/workspace
      - .:/private/deployment:ro
      - /etc/localtime:/private/localtime:ro

      # In any workspace, .env is covered and .git is read-only.
      - ./docker/hidden.env:/app/workspace/.env:ro
      - ${TAMAGO_WORKSPACE:-.}/.git:/app/workspace/.git:${TAMAGO_GIT:-ro}

      # What the next `up --build` runs is read-only. With another workspace these move aside.
      - ./docker-compose.yml:${TAMAGO_WORKSPACE:+/private}/app/workspace/docker-compose.yml:ro
      - ./Dockerfile:${TAMAGO_WORKSPACE:+/private}/app/workspace/Dockerfile:ro
      - ./.dockerignore:${TAMAGO_WORKSPACE:+/private}/app/workspace/.dockerignore:ro
      - ./pyproject.toml:${TAMAGO_WORKSPACE:+/private}/app/workspace/pyproject.toml:ro
      - ./docker:${TAMAGO_WORKSPACE:+/private}/app/workspace/docker:ro
      - ./scripts:${TAMAGO_WORKSPACE:+/private}/app/workspace/scripts:ro
      - ./.ci:${TAMAGO_WORKSPACE:+/private}/app/workspace/.ci:ro
      - ./src:${TAMAGO_WORKSPACE:+/private}/app/workspace/src:ro
      - ./domain:${TAMAGO_WORKSPACE:+/private}/app/workspace/domain:ro
      - ./application:${TAMAGO_WORKSPACE:+/private}/app/workspace/application:ro
      - ./projections:${TAMAGO_WORKSPACE:+/private}/app/workspace/projections:ro
      - ./adapters:${TAMAGO_WORKSPACE:+/private}/app/workspace/adapters:ro

  # Makes an empty .env if there is none, and ends. Docker Desktop cannot mount over a missing file.
  prepare:
    <<: *image
    entrypoint: [/bin/sh, -Cc, "[ -e .env ] || [ -L .env ] || : > .env"]
    working_dir: /workspace
    cap_add: [DAC_OVERRIDE]
    network_mode: none
    healthcheck: {disable: true}
    volumes:
      - ${TAMAGO_WORKSPACE:-.}:/workspace

  # The web chat and the inspector: docker compose run --rm --service-ports ui
  # It has no keys and is apart from the tools. Turns run in `tamago`, reached through the socket.
  ui:
    <<: *image
    profiles: [ui]
    entrypoint: [/usr/bin/tini, --]
    command: [tamago, ui, --host, 0.0.0.0, --port, "8765"]
    cap_add: [DAC_OVERRIDE]
    ports: ["127.0.0.1:8765:8765"]
    networks: [ui]
    healthcheck: {disable: true}
    logging: {driver: none}
    environment: [TAMAGO_UI_SOCKET=/data/ui.sock, TAMAGO_TIMEZONE, TAMAGO_LLM_MODEL]
    volumes:
      - data:/data
      - ${TAMAGO_WORKSPACE:-.}:/app/workspace:ro
      - ${TAMAGO_CONFIG_BASE:-~/.tamago}:/private/config:ro
      - ${TAMAGO_CONFIG_BASE:-~/.tamago}/skills:/app/skills:ro
      - /etc/localtime:/etc/localtime:ro

networks:
  ui:

volumes:
  data:
  home:
