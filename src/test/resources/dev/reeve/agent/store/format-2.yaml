services:
  job: {command: exit 3, restart: no}
  web:
    command: exit 1
    backoff: {initial: 1h}
    bind_ip: 127.0.0.1
    ports: ["127.0.0.1:9-10:9-10/udp"]
    mem_limit: 64m
    cpus: 0.5
    cpu_shares: 512
    pids_limit: 100
