# Three services that need only a shell: a job, a server with a health check, and a client of both.
#
#   ./reeve up -f examples/hello/reeve.yaml
#   ./reeve logs -p hello -f
#   ./reeve down -p hello
name: hello

x-shared: &shared
  environment:
    DATA: ${HELLO_DATA:-${HOME:-.}/.cache/reeve-hello}

services:
  prepare:
    <<: *shared
    # $$ passes a literal dollar sign to the shell.
    command: mkdir -p "$$DATA" && rm -f "$$DATA/time" && echo "prepared $$DATA"

  clock:
    <<: *shared
    command: |
      echo 'level=info msg="the clock is ticking"'
      while date +%T >"$$DATA/time.new"; do
        mv "$$DATA/time.new" "$$DATA/time"
        sleep 1
      done
    depends_on:
      prepare: {condition: service_completed_successfully}
    healthcheck:
      test: test -s "$$DATA/time"
      interval: 5s

  greeter:
    <<: *shared
    command: |
      while :; do
        echo "Hello! It is $$(cat "$$DATA/time")."
        sleep 2
      done
    depends_on: [clock]
