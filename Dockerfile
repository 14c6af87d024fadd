ARG BASE_IMAGE=debian:bookworm-slim
FROM ${BASE_IMAGE}

ARG EXTRA_PACKAGES=""
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates curl git jq libsocket-wrapper procps python3 python3-seccomp python3-venv \
        tini tzdata ${EXTRA_PACKAGES} \
    && rm -rf /var/lib/apt/lists/* /etc/localtime /etc/timezone \
    && /usr/bin/python3 -m venv /opt/tamago \
    && /usr/bin/python3 -m venv /home/tools/venv

# The pinned dependencies have a layer of their own, so that a change to the source builds quickly.
WORKDIR /opt/source
COPY pyproject.toml ./
RUN python3 -c "import tomllib; extras = tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']; print(*extras['pinned'], *extras['matrix'], sep='\n')" > /tmp/needs \
    && python3 -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['tool']['uv']['constraint-dependencies'], sep='\n')" > /tmp/pins \
    && /opt/tamago/bin/pip install --no-cache-dir --requirement /tmp/needs --constraint /tmp/pins \
    && rm /tmp/needs /tmp/pins

# Each is named, so that no file a tool adds to the folder can take part in the build.
COPY README.md LICENSE ./
COPY src src
COPY domain domain
COPY application application
COPY projections projections
COPY adapters adapters
COPY docker /opt/boundary
# gai.conf makes servers prefer IPv4, the only kind that offline commands can reach as localhost.
RUN /opt/tamago/bin/pip install --no-cache-dir --no-deps . \
    && /opt/tamago/bin/pip check \
    && ln -s /opt/tamago/bin/tamago /opt/tamago/bin/tama /usr/local/bin/ \
    && chmod 755 /opt/boundary/*.py \
    && /usr/bin/python3 -m compileall -q /opt/boundary \
    && echo 'precedence ::ffff:0:0/96 100' >> /etc/gai.conf \
    && mkdir -m 700 /data /private \
    && mkdir -p /private/config /private/deployment /app/skills /app/workspace

ENV LANG=C.UTF-8 \
    TAMAGO_CONFIG_BASE=/data \
    TAMAGO_WORKSPACE=/app/workspace \
    TAMAGO_SANDBOX=/opt/boundary/as_tool.py \
    TAMAGO_SANDBOX_HOME=/home/tools

# Not the workspace: there, `export -o FILE` could follow a link that a tool had left.
WORKDIR /private/config
HEALTHCHECK --interval=30s --timeout=20s --start-period=30s CMD ["tamago", "health"]
ENTRYPOINT ["/usr/bin/tini", "--", "/opt/boundary/keeper.py"]
CMD ["tamago", "serve"]
