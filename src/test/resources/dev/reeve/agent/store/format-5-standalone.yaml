name: shop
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
  limited:
    command: exit 1
    backoff: {initial: 1h}
    bind_ip: 127.0.0.1
    ports: ["127.0.0.1:9-10:9-10/udp"]
    mem_limit: 64m
    cpus: 0.5
    cpu_shares: 512
    pids_limit: 100
  installed:
    command: [tool]
    install: {url: "http://127.0.0.1:18099/tool", sha256: 6dd69a981c62dd038d53d83f19e1a717fc4da2c82acef1175c85db84e4d2248b}
    sandbox: {keep_capabilities: [NET_BIND_SERVICE], writable: [.]}
    secrets: [{source: key, target: k, uid: 7, mode: 0440}]
    scale: 2
    deploy: {update_config: {delay: 1h}}
  tor: {use: tor, config: {disable_network: true, control_port: 19051}}
  container:
    image: imgs:box
    platform: linux/amd64
    entrypoint: [sleep]
    command: "600"
    user: app
    init: true
    cap_drop: [mknod]
    devices: [/dev/zero:/dev/empty]
    sysctls: [net.core.somaxconn=100]
    labels: {a: b}
    hostname: front
    extra_hosts: [host=host-gateway]
    dns: [192.0.2.53]
    ports: ["127.0.0.1:8080:80", "81"]
    networks: {back: {aliases: [www], ipv4_address: 10.9.0.5}, default: }
    volumes: [data:/data, /cache, ./site:/site:ro]
    tmpfs: [/run:size=1m]
    configs: [motd]
    healthcheck: {test: "true"}
networks: {back: {internal: true, ipam: {config: [{subnet: 10.9.0.0/24}]}}}
volumes: {data: }
configs: {motd: {content: hello}}
secrets: {key: {external: true}}
