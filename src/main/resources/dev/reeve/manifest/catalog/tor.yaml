description: Tor, as a SOCKS5 proxy. Runs the host's own `tor` package.
log_format: text
settings:
  port: 9050
  log_level: notice
  disable_network: false
  control_port: 9051 # opened only with disable_network
service:
  command: tor --defaults-torrc /dev/null -f "$REEVE_CONFIG_FILE" --DataDirectory "$REEVE_DATA_DIR"
  ports: ["{{host}}:{{port}}:{{port}}"]
  healthcheck: {socks5: "{{host}}:{{port}}", interval: 10s}
  mem_limit: 512m
  sandbox: true
file:
  name: torrc
  format: lines
  listen: [SocksPort, ControlPort, DNSPort, TransPort, HTTPTunnelPort, NATDPort, ORPort, DirPort, MetricsPort]
  content:
    SocksPort: "{{host}}:{{port}}"
    Log: "{{log_level}} stdout"
when:
  # With the network disabled, Tor opens only its control port.
  disable_network:
    service:
      ports: ["{{host}}:{{control_port}}:{{control_port}}"]
      healthcheck: {tcp: "{{host}}:{{control_port}}"}
    file:
      content:
        DisableNetwork: 1
        ControlPort: "{{host}}:{{control_port}}"
        CookieAuthentication: 1
