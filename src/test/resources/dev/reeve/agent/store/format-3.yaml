services:
  job: {command: exit 3, restart: no}
  web:
    command: [tool]
    install: {url: "http://127.0.0.1:18099/tool", sha256: 6dd69a981c62dd038d53d83f19e1a717fc4da2c82acef1175c85db84e4d2248b}
    sandbox: {keep_capabilities: [NET_BIND_SERVICE], writable: [.]}
    secrets: [{source: key, target: k, uid: 7, mode: 0440}]
    scale: 2
    deploy: {update_config: {delay: 1h}}
  tor: {use: tor, config: {disable_network: true, control_port: 19051}}
secrets: {key: {external: true}}
