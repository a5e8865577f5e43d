# PostgreSQL, Redis and nginx from Debian's packages, with their data in one directory and their ports on loopback.
#
#   sudo apt-get install postgresql redis-server nginx-light
#   ./reeve up -f examples/stack/reeve.yaml
#   curl http://127.0.0.1:18080/
#
# For a PostgreSQL version other than 15, set PG_BIN to its bin directory.
# PostgreSQL refuses to run as root. As root, set STACK_USER=postgres, and STACK_DATA to a directory that user can write.
name: stack

x-shared: &shared
  user: ${STACK_USER:-}
  working_dir: ${STACK_DATA:-~/.local/share/reeve-stack}
  environment:
    DATA: ${STACK_DATA:-${HOME}/.local/share/reeve-stack}
    PATH: ${PG_BIN:-/usr/lib/postgresql/15/bin}:/usr/sbin:/usr/bin:/bin
    PGPORT: ${PG_PORT:-15432}
    PGHOST: ${STACK_DATA:-${HOME}/.local/share/reeve-stack}
    PGDATABASE: postgres

services:
  prepare:
    <<: *shared
    working_dir: /
    command: |
      set -e
      mkdir -p -m 700 "$$DATA"
      test -s "$$DATA/postgres/PG_VERSION" || initdb --auth-local=peer --auth-host=scram-sha-256 "$$DATA/postgres"

  postgres:
    <<: *shared
    command: postgres -D postgres -k "$$DATA" -c listen_addresses=127.0.0.1
    ports: ["127.0.0.1:${PG_PORT:-15432}:${PG_PORT:-15432}"]
    stop_signal: SIGINT # a fast shutdown; SIGTERM would wait for every client
    depends_on:
      prepare: {condition: service_completed_successfully}
    healthcheck: {test: [CMD, pg_isready], interval: 10s}

  redis:
    <<: *shared
    command: [redis-server, --bind, 127.0.0.1, --port, "${REDIS_PORT:-16379}", --appendonly, yes]
    ports: ["127.0.0.1:${REDIS_PORT:-16379}:${REDIS_PORT:-16379}"]
    depends_on:
      prepare: {condition: service_completed_successfully}
    healthcheck: {tcp: "${REDIS_PORT:-16379}", interval: 10s}

  # Counts this start in both databases, then writes the page and nginx's configuration.
  publish:
    <<: *shared
    command: |
      set -e
      rows=$$(psql -qAt -c 'CREATE TABLE IF NOT EXISTS starts (at timestamptz)' \
        -c 'INSERT INTO starts VALUES (now())' -c 'SELECT count(*) FROM starts')
      count=$$(redis-cli -p ${REDIS_PORT:-16379} incr starts)
      mkdir -p www
      echo "starts: $$rows by PostgreSQL, $$count by Redis" >www/index.html
      cat >nginx.conf <<END
      daemon off;
      pid nginx.pid;
      events {}
      http {
        access_log /dev/stdout;
        client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
        server { listen 127.0.0.1:${WEB_PORT:-18080}; root www; }
      }
      END
    depends_on: [postgres, redis]

  nginx:
    <<: *shared
    command: nginx -e stderr -p "$$DATA" -c nginx.conf
    ports: ["127.0.0.1:${WEB_PORT:-18080}:${WEB_PORT:-18080}"]
    stop_signal: SIGQUIT # finishes the requests in progress
    depends_on:
      publish: {condition: service_completed_successfully}
    healthcheck: {http: "${WEB_PORT:-18080}", status: 200, interval: 10s}
