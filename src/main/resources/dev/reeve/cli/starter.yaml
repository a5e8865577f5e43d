# The services of this project. These two need only a shell: put your own in their place.
#
#   reeve up         starts them, applies what you have changed, and returns when all is ready
#   reeve status     shows how they are
#   reeve logs -f    follows their output
#   reeve down       stops them
#
# For completion in your editor, see `reeve help schema`.
name: "PROJECT"

services:
  # A job: it runs once, and ends.
  prepare:
    command: echo "prepared"

  # A service without an image is a process on this machine. It runs in this folder, and stays in the foreground.
  hello:
    # A string goes to /bin/sh, and a list runs as it is. $$ is a dollar sign that is left for the shell.
    command: while :; do echo "$$GREETING"; sleep 5; done
    environment:
      # From your shell or from .env, with a default.
      GREETING: ${GREETING:-Hello from Reeve}
    depends_on:
      prepare: {condition: service_completed_successfully}
    # The default. Also: always, on-failure:3 or "no".
    restart: on-failure

  # A server is ready once its health check passes, and is restarted when that keeps failing.
  # web:
  #   command: [python3, -m, http.server, "8000", --bind, 127.0.0.1]
  #   ports: ["127.0.0.1:8000:8000"]
  #   healthcheck: {http: 8000, interval: 5s}
  #   mem_limit: 256m
  #   depends_on: [cache]

  # A service with an image is a container. With `runtime: microvm`, it gets a kernel of its own.
  # cache:
  #   image: redis:7
  #   ports: ["127.0.0.1:6379:6379"]
  #   healthcheck: {tcp: 6379}
