# What the scripts here need of the machine: Debian's packages, a cache, and a
# throwaway PostgreSQL server on loopback. A script that sources this file stops
# the server and removes $scratch when it exits.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/orderonce-ci
scratch=$(mktemp -d)

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

postgres_bin() { printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1; }

# Installs the packages given, and Chromium and PostgreSQL if they are missing.
install_packages() {
	local missing=("$@")
	command -v chromium >/dev/null || missing+=(chromium)
	[ -x "$(postgres_bin)/initdb" ] || missing+=(postgresql)
	[ ${#missing[@]} -gt 0 ] || return 0
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# PostgreSQL refuses to run as root.
postgres_program() {
	local command=("$(postgres_bin)/$1" --pgdata "$scratch/postgres/data" "${@:2}")
	[ "$(id -u)" != 0 ] || command=(runuser -u postgres -- "${command[@]}")
	(cd "$scratch" && "${command[@]}" >/dev/null)
}

# Sets postgres_port and postgres_url.
start_postgres() {
	chmod 755 "$scratch"
	mkdir "$scratch/postgres"
	[ "$(id -u)" != 0 ] || chown postgres "$scratch/postgres"
	postgres_program initdb --auth=trust --username=postgres --encoding=UTF8 --no-locale --no-sync
	for postgres_port in {25432..25439}; do
		if postgres_program pg_ctl start --wait --log "$scratch/postgres/log" \
			--options "-p $postgres_port -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c max_connections=200" 2>/dev/null; then
			postgres_url="postgres://postgres@127.0.0.1:$postgres_port/postgres?sslmode=disable"
			return
		fi
	done
	cat "$scratch/postgres/log"
	return 1
}

stop_postgres() {
	[ ! -f "$scratch/postgres/data/postmaster.pid" ] || postgres_program pg_ctl stop --mode=immediate || true
}
