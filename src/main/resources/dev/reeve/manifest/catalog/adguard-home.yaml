description: AdGuard Home, a DNS server that filters, with its web interface.
log_format: text
settings:
  version: v0.107.79
  dns_port: 53
  web_port: 3000
  upstreams: ["https://dns10.quad9.net/dns-query"]
  user: admin
  password_hash: # bcrypt, as from `htpasswd -nB admin`; required with bind_ip
service:
  install:
    github: AdguardTeam/AdGuardHome
    version: "{{version}}"
    asset: AdGuardHome_linux_{arch}.tar.gz
    checksums: checksums.txt
    program: AdGuardHome
  # AdGuard Home saves changes from its web interface to its configuration file, so it runs on a copy. The copy is
  # replaced only when the rendered file changes, and the old copy is kept under a numbered name.
  command: |
    set -e
    cd "$REEVE_DATA_DIR"
    if ! cmp -s "$REEVE_CONFIG_FILE" rendered.yaml; then
      n=1
      while [ -e "AdGuardHome.yaml.$n" ]; do n=$((n + 1)); done
      [ ! -e AdGuardHome.yaml ] || mv AdGuardHome.yaml "AdGuardHome.yaml.$n"
      umask 077
      cat "$REEVE_CONFIG_FILE" >AdGuardHome.yaml
      cat "$REEVE_CONFIG_FILE" >rendered.yaml
    fi
    exec AdGuardHome --no-check-update -c "$PWD/AdGuardHome.yaml" -w "$PWD"
  ports:
    - "{{host}}:{{dns_port}}:{{dns_port}}"
    - "{{host}}:{{dns_port}}:{{dns_port}}/udp"
    - "{{host}}:{{web_port}}:{{web_port}}"
  healthcheck: {adguard: "http://{{host}}:{{web_port}}", interval: 10s}
  mem_limit: 512m
  sandbox: {keep_capabilities: [NET_BIND_SERVICE]}
file:
  name: AdGuardHome.yaml
  format: yaml
  listen: [http.address, dns.bind_hosts]
  content:
    schema_version: 29 # it migrates older schemas itself
    http: {address: "{{host}}:{{web_port}}"}
    dns:
      bind_hosts: ["{{address}}"]
      port: "{{dns_port}}"
      upstream_dns: "{{upstreams}}"
when:
  # With a login, the status API needs the plain password, so the probe checks the DNS port instead.
  password_hash: &login
    service:
      healthcheck: {tcp: "{{host}}:{{dns_port}}"}
    file:
      content:
        users: [{name: "{{user}}", password: "{{password_hash}}"}]
  bind_ip: *login
