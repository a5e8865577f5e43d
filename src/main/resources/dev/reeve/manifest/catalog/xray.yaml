description: Xray, as a SOCKS proxy. Put your outbounds under `extra`.
log_format: text
settings:
  version: v26.7.28
  port: 10808
  log_level: warning
service:
  install:
    github: XTLS/Xray-core
    version: "{{version}}"
    asset:
      amd64: Xray-linux-64.zip
      arm64: Xray-linux-arm64-v8a.zip
      ppc64le: Xray-linux-ppc64le.zip
      riscv64: Xray-linux-riscv64.zip
      s390x: Xray-linux-s390x.zip
    checksums: "{asset}.dgst"
    program: xray
  command: xray run -c "$REEVE_CONFIG_FILE"
  ports: ["{{host}}:{{port}}:{{port}}", "{{host}}:{{port}}:{{port}}/udp"]
  healthcheck: {socks5: "{{host}}:{{port}}", interval: 10s}
  mem_limit: 512m
  sandbox: true
file:
  name: config.json
  format: json
  listen: [inbounds.listen, api.listen, metrics.listen]
  content:
    log: {loglevel: "{{log_level}}", access: none}
    inbounds:
      - protocol: socks
        tag: in
        listen: "{{address}}"
        port: "{{port}}"
        settings: {auth: noauth, udp: true}
    outbounds:
      - {protocol: freedom, tag: direct}
