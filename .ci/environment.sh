# The outside programs that the ignored tests need. Source this, then call `install_programs` and `start_postgres`.
# PostgreSQL stops, and its data goes, when the shell exits.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/remit-ci
export NODE_PATH=$tools/node/node_modules
export PATH=$tools/python/bin:$NODE_PATH/.bin:$tools/node-bin:$tools/pgbouncer/bin:$PATH:$tools/conda/bin:$tools/prometheus/usr/bin:/usr/sbin

install_postgres() {
    compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || install_packages postgresql
    REMIT_TEST_POSTGRES_BIN=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort --version-sort | tail -n 1)
    export REMIT_TEST_POSTGRES_BIN
}

install_programs() {
    install_postgres
    if ! hash chromium curl git pgbouncer ps ssh-keygen tinyproxy python3 || ! python3 -c 'import ensurepip'; then
        install_packages chromium curl git pgbouncer openssh-client procps python3-venv tinyproxy-bin
    fi
    if ! { cargo fmt --version && cargo clippy --version; } >/dev/null; then
        rustup component add rustfmt clippy
    fi
    once conda micromamba create --yes --quiet --prefix "$tools/conda" --channel conda-forge buf grpcurl nodejs=22 opa \
        docker-compose etcd kubernetes-client=1.34 kubernetes-helm kubernetes-server=1.34
    # The MCP conformance suite needs this Node, and nothing else in that folder should hide the machine's own.
    mkdir -p "$tools/node-bin" && ln -sf "$tools/conda/bin/node" "$tools/node-bin/node"
    once npm npm install --silent --ignore-scripts --prefix "$tools/node" stripe-stateful-mock@0.0.16 oidc-provider@9.16.1 \
        playwright-core@1.64.1 standardwebhooks@1.4.2 \
        @modelcontextprotocol/{sdk@1.32.3,server-filesystem@2026.8.31,server-everything@2026.8.31,conformance@0.1.16}
    once pip install_python python localstripe==1.15.10 mcp==2.4.1 mcp-server-git==2026.10.19 a2a-sdk==1.4.1 \
        biscuit-python==0.4.0 spiffe==0.4.0 ruff==0.17.8 mypy==2.5.0 \
        botocore==1.45.11 jwcrypto==1.6.4 slack_sdk==3.53.0 standardwebhooks==1.4.2 python-okx==0.4.4 binance-connector==3.13.0
    once pgbouncer unpack_pgbouncer
    once promtool unpack_package prometheus
    install_agentdojo
    hash -r
}

install_agentdojo() {
    once agentdojo install_python agentdojo agentdojo==0.1.35 types-PyYAML==6.0.12.20250915
}

install_python() {
    python3 -m venv "$tools/$1"
    "$tools/$1/bin/pip" install --quiet "${@:2}"
}

# Runs a command unless it has already succeeded with these words.
once() {
    [ "$(cat "$tools/$1.done" 2>/dev/null)" = "${*:2}" ] || { "${@:2}" && echo "${*:2}" >"$tools/$1.done"; }
}

install_packages() {
    as_user root apt-get update --quiet
    as_user root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet "$@"
}

# Installing it would start its server.
unpack_package() {
    as_user root apt-get update --quiet
    (cd "$tools" && apt-get download --quiet "$1" && dpkg-deb --extract "$1"_*.deb "$1" && rm "$1"_*.deb)
}

# Prepared statements in transaction mode need PgBouncer 1.21, and Debian 12 has 1.18. This is Debian 13's, run with the
# C library that it was built for. Its other libraries come with the machine's own PgBouncer.
unpack_pgbouncer() (
    mkdir -p "$tools"/pgbouncer/{bin,lists/partial} && cd "$tools/pgbouncer" || exit
    as_user root apt-get update --quiet
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | head -n 1)
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
    apt=(apt-get --quiet -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$PWD/lists"
        -o "Dir::Cache=$PWD" -o Dir::State::Status=/dev/null)
    "${apt[@]}" update && "${apt[@]}" download pgbouncer libc6 || exit
    for package in *.deb; do dpkg-deb --extract "$package" . && rm "$package" || exit; done
    loader=$(echo "$PWD"/usr/lib/*-linux-gnu/ld-linux-*.so.*)
    printf '#!/bin/sh\nexec "%s" --library-path "%s" "%s" "$@"\n' "$loader" "${loader%/*}" "$PWD/usr/sbin/pgbouncer" >bin/pgbouncer
    chmod +x bin/pgbouncer
    rm -r lists
)

start_postgres() {
    postgres_data=$(mktemp -d)
    # PostgreSQL refuses to run as root.
    postgres_user=$([ "$EUID" = 0 ] && echo postgres || id -un)
    chown "$postgres_user" "$postgres_data"
    local port
    port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')

    postgres_command initdb --auth trust --username remit --encoding UTF8 --no-locale >/dev/null
    trap 'postgres_command pg_ctl stop --silent --mode immediate; rm -rf "$postgres_data"' EXIT
    postgres_command pg_ctl start --silent --wait --log "$postgres_data/log" \
        --options "-h 127.0.0.1 -p $port -k $postgres_data -N 300"
    export REMIT_TEST_POSTGRES=postgres://remit@127.0.0.1:$port
}

postgres_command() {
    (cd "$postgres_data" && as_user "$postgres_user" "$REMIT_TEST_POSTGRES_BIN/$1" --pgdata "$postgres_data" "${@:2}")
}

as_user() {
    if [ "$1" = "$(id -un)" ]; then "${@:2}"; elif [ "$EUID" = 0 ]; then runuser -u "$1" -- "${@:2}"; else sudo -u "$1" "${@:2}"; fi
}
