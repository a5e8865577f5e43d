services:
  job: {command: exit 3}
  web:
    command: [sleep, "600"]
    user: daemon
    tty: true
    environment: {A: b}
    ports: ["127.0.0.1:53:53/udp"]
    ulimits: {nofile: {soft: 64, hard: 128}}
    logging: {options: {max-size: 1m}}
    stop_signal: SIGINT
    restart: on-failure:2
    scale: 2
    depends_on: {job: {condition: service_completed_successfully, restart: true}}
    healthcheck: {http: "https://127.0.0.1:1/a", status: [204], ca_file: ca.pem, start_interval: 1s}
  command: {command: a, depends_on: [job], healthcheck: {test: a}}
  tcp: {command: a, depends_on: [job], healthcheck: {tcp: 1}}
  socks5: {command: a, depends_on: [job], healthcheck: {socks5: "u:p@localhost:1"}}
  adguard: {command: a, depends_on: [job], healthcheck: {adguard: 1, insecure: true}}
