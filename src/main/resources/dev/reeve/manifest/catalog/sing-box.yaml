description: sing-box, as a SOCKS and HTTP proxy. Put your outbounds under `extra`.
log_format: text
settings:
  version: v1.13.2
  port: 2080
  log_level: info
service:
  install:
    github: SagerNet/sing-box
    version: "{{version}}"
    asset: sing-box-{version}-linux-{arch}.tar.gz
    sha256: release # its releases have no checksum file
    program: sing-box
  command: sing-box run --disable-color -c "$REEVE_CONFIG_FILE" -D "$REEVE_DATA_DIR"
  ports: ["{{host}}:{{port}}:{{port}}"]
  healthcheck: {socks5: "{{host}}:{{port}}", interval: 10s}
  mem_limit: 256m
  sandbox: true
file:
  name: config.json
  format: json
  listen:
    - inbounds.listen
    - services.listen
    - experimental.clash_api.external_controller
    - experimental.debug.listen
    - experimental.v2ray_api.listen
  content:
    log: {level: "{{log_level}}", timestamp: true}
    inbounds:
      - {type: mixed, tag: in, listen: "{{address}}", listen_port: "{{port}}"}
    outbounds:
      - {type: direct, tag: direct}
