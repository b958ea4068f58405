# What an agent finds in its sandbox. Agents themselves are mounted at run time.
ARG BASE=debian:bookworm-slim
FROM $BASE

ARG PACKAGES="bash ca-certificates curl ffmpeg file git jq libimage-exiftool-perl poppler-utils procps python3 ripgrep sqlite3"
# A base that has them all is built on without a network.
RUN if ! dpkg --status $PACKAGES >/dev/null 2>&1; then \
        apt-get update \
        && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $PACKAGES \
        && rm -rf /var/lib/apt/lists/*; \
    fi

# The root is read-only at run time, so bytecode that is missing now would be compiled at every start.
RUN python3 -m compileall -q "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')" \
    && (id 1000 >/dev/null 2>&1 || useradd --uid 1000 --home-dir /home/agent --shell /bin/bash agent)
