name: shop
services:
  job: {image: "imgs:box", command: sh -c 'exit 3', restart: no, network_mode: none}
  web:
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
