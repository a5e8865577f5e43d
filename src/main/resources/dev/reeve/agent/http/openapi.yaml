openapi: 3.1.0
info:
  title: Reeve agent
  version: '1'
  description: >-
    Served over HTTP/1.1 on the agent's unix socket, to its own user and to root. Within /v1, routes, parameters,
    fields and enumerated values may be added, and none is removed or changed. Unknown parameters and bodies are refused.
paths:
  /v1/health:
    get:
      operationId: health
      summary: Which agent this is. It answers only if the agent's loop does.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Agent'}
        default: {$ref: '#/components/responses/Error'}
  /v1/status:
    get:
      operationId: status
      summary: The state of every instance.
      parameters:
        - $ref: '#/components/parameters/onlyProject'
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Status'}
        default: {$ref: '#/components/responses/Error'}
  /v1/projects:
    get:
      operationId: projects
      summary: The projects that this agent runs.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {type: object, required: [projects], properties: {projects: {type: array, items: {$ref: '#/components/schemas/Project'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/dependencies:
    get:
      operationId: dependencies
      summary: What each service waits for.
      parameters:
        - $ref: '#/components/parameters/onlyProject'
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {type: object, required: [services], properties: {services: {type: array, items: {$ref: '#/components/schemas/Dependencies'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/scope:
    get:
      operationId: scope
      summary: Whether this is a fleet, and whether the caller may only read.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {type: object, required: [fleet, read_only], properties: {fleet: {type: boolean}, read_only: {type: boolean}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/nodes:
    get:
      operationId: nodes
      summary: A fleet's nodes, as `reeve node ls --json` gives them. An agent has none.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {type: object, required: [nodes], properties: {nodes: {type: array, items: {type: object}}}}
        default: {$ref: '#/components/responses/Error'}
  /graphql:
    post:
      operationId: graphql
      summary: A GraphQL operation. A subscription needs 'Accept' to be text/event-stream.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [query], properties: {query: {type: string}, operationName: {type: [string, 'null']}, variables: {type: [object, 'null']}}}
      responses:
        '200':
          description: The answer, or each of a subscription's.
          content:
            application/json:
              schema: {type: object, properties: {data: {type: [object, 'null']}, errors: {type: array}}}
            text/event-stream:
              schema: {type: string}
        '400': {description: 'The body is no GraphQL request, as its errors say.'}
    get:
      operationId: graphqlSocket
      summary: Open a WebSocket with the protocol graphql-transport-ws.
      responses:
        '101': {description: Done.}
        default: {$ref: '#/components/responses/Error'}
  /v1/up:
    post:
      operationId: up
      summary: Read a manifest from the agent's machine, and apply what changed.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/UpRequest'}
      parameters:
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/wait'
        - {name: take_over, in: query, description: "Even if the project or its data belongs to another manifest.", schema: {type: boolean, default: false}}
        - {name: remove_orphans, in: query, description: "Also remove services that came from files that are not read now.", schema: {type: boolean, default: false}}
        - {name: dry_run, in: query, description: "Return the plan, and change nothing.", schema: {type: boolean, default: false}}
        - {name: pull, in: query, description: "Ask the registries for newer images. Logins are found by the body's environment.", schema: {type: boolean, default: false}}
        - {name: build, in: query, description: "Build images again.", schema: {type: boolean, default: false}}
      responses:
        '200':
          description: The change was stored. `ok` says whether the services got where they were wanted.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Outcome'}
        default: {$ref: '#/components/responses/Error'}
  /v1/projects/{project}:
    delete:
      operationId: down
      summary: Stop a project, dependents first, and forget it.
      parameters:
        - $ref: '#/components/parameters/project'
        - {name: volumes, in: query, description: "Also delete its logs, data folders and volumes. Refused for a project of the node's fleet.", schema: {type: boolean, default: false}}
      responses:
        '200':
          description: The change was stored. `ok` says whether the services got where they were wanted.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Outcome'}
        default: {$ref: '#/components/responses/Error'}
  /v1/projects/{project}/start:
    post:
      operationId: start
      summary: Start services and what they depend on.
      parameters:
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/wait'
      responses:
        '200':
          description: The change was stored. `ok` says whether the services got where they were wanted.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Outcome'}
        default: {$ref: '#/components/responses/Error'}
  /v1/projects/{project}/restart:
    post:
      operationId: restart
      summary: Stop services and start them again.
      parameters:
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/wait'
      responses:
        '200':
          description: The change was stored. `ok` says whether the services got where they were wanted.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Outcome'}
        default: {$ref: '#/components/responses/Error'}
  /v1/projects/{project}/stop:
    post:
      operationId: stop
      summary: Stop services, dependents first.
      parameters:
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/service'
        - {name: force, in: query, description: "Even while their dependents run.", schema: {type: boolean, default: false}}
      responses:
        '200':
          description: The change was stored. `ok` says whether the services got where they were wanted.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Outcome'}
        default: {$ref: '#/components/responses/Error'}
  /v1/projects/{project}/kill:
    post:
      operationId: kill
      summary: Send a signal to the main process of services.
      parameters:
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/service'
        - {name: signal, in: query, description: "A name or a number.", schema: {type: string, default: SIGKILL}}
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {type: object, required: [services], properties: {services: {type: array, items: {$ref: '#/components/schemas/Service'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/projects/{project}/logs:
    get:
      operationId: logs
      summary: Output, merged by time.
      parameters:
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/tail'
        - $ref: '#/components/parameters/follow'
        - {name: since, in: query, description: "A duration before now, an ISO 8601 time (UTC without an offset), or seconds since the epoch.", schema: {type: string}}
        - {name: level, in: query, description: "This level and above; unknown selects only itself.", schema: {$ref: '#/components/schemas/Level'}}
      responses:
        '200':
          description: One record a line. Empty lines are heartbeats.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/LogRecord'}
        default: {$ref: '#/components/responses/Error'}
  /v1/events:
    get:
      operationId: events
      summary: Boots, and changes of state and health.
      parameters:
        - $ref: '#/components/parameters/onlyProject'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/tail'
        - $ref: '#/components/parameters/follow'
        - {name: after, in: query, description: "Every event after this cursor. It takes the place of tail.", schema: {type: integer, minimum: 0}}
      responses:
        '200':
          description: One event a line. Empty lines are heartbeats.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/Event'}
        default: {$ref: '#/components/responses/Error'}
  /v1/projects/{project}/exec:
    post:
      operationId: grantExec
      summary: Get the right to run one command in a running instance. It is good once, for 60 seconds, and for this user.
      parameters:
        - $ref: '#/components/parameters/project'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ExecRequest'}
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Grant'}
        default: {$ref: '#/components/responses/Error'}
  /v1/exec:
    post:
      operationId: exec
      summary: Use a grant. The body is the command's input. Hanging up ends the command.
      parameters:
        - {name: Reeve-Grant, in: header, required: true, schema: {type: string}}
      requestBody:
        content:
          application/octet-stream:
            schema: {type: string}
      responses:
        '200':
          description: One record a line, and the exit code last. Empty lines are heartbeats.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/ExecOutput'}
        default: {$ref: '#/components/responses/Error'}
  /v1/secrets:
    get:
      operationId: secrets
      summary: The secrets, without their values.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {type: object, required: [secrets], properties: {secrets: {type: array, items: {$ref: '#/components/schemas/Secret'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/secrets/{secret}:
    put:
      operationId: setSecret
      summary: Store the body as a secret's next version, and restart the services that use it.
      parameters:
        - $ref: '#/components/parameters/secret'
        - $ref: '#/components/parameters/wait'
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema: {type: string}
      responses:
        '200':
          description: It was stored. `ok` says whether those services got ready.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SecretChange'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: removeSecret
      summary: Remove a secret that no service uses.
      parameters:
        - $ref: '#/components/parameters/secret'
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {type: object, required: [removed], properties: {removed: {type: string}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/images:
    get:
      operationId: images
      summary: The machine's images, and who uses them.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {type: object, required: [images], properties: {images: {type: array, items: {$ref: '#/components/schemas/Image'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/volumes:
    get:
      operationId: volumes
      summary: The machine's volumes, and who uses them.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {type: object, required: [volumes], properties: {volumes: {type: array, items: {$ref: '#/components/schemas/Volume'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/networks:
    get:
      operationId: networks
      summary: The machine's networks, and who uses them.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {type: object, required: [networks], properties: {networks: {type: array, items: {$ref: '#/components/schemas/Network'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/routes:
    get:
      operationId: routes
      summary: The routes that send devices through services.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {type: object, required: [routes], properties: {routes: {type: array, items: {$ref: '#/components/schemas/Route'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/routes/{route}/pause:
    post:
      operationId: pauseRoute
      summary: Switch a route off until its schedule's next change.
      parameters:
        - {name: route, in: path, required: true, schema: {type: string}}
        - {name: project, in: query, description: Needed where several have a route of that name., schema: {type: string}}
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Route'}
        default: {$ref: '#/components/responses/Error'}
  /v1/routes/{route}/resume:
    post:
      operationId: resumeRoute
      summary: Switch a route on until its schedule's next change.
      parameters:
        - {name: route, in: path, required: true, schema: {type: string}}
        - {name: project, in: query, description: Needed where several have a route of that name., schema: {type: string}}
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Route'}
        default: {$ref: '#/components/responses/Error'}
  /v1/doctor:
    get:
      operationId: doctor
      summary: What this machine can do for services.
      parameters:
        - {name: quick, in: query, description: "Boot no microVM.", schema: {type: boolean, default: false}}
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {type: object, required: [checks], properties: {checks: {type: array, items: {$ref: '#/components/schemas/Diagnosis'}}}}
        default: {$ref: '#/components/responses/Error'}
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus's text format.
      responses:
        '200':
          description: Done.
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/boot:
    post:
      operationId: boot
      summary: Boot services, if the agent has held that back since a reboot or a halt.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Status'}
        default: {$ref: '#/components/responses/Error'}
  /v1/halt:
    post:
      operationId: halt
      summary: Stop all services and exit. The next agent boots them, as after a reboot.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Status'}
        default: {$ref: '#/components/responses/Error'}
  /v1/openapi.yaml:
    get:
      operationId: describe
      summary: This description.
      responses:
        '200':
          description: Done.
          content:
            application/yaml:
              schema: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/cli:
    post:
      operationId: cli
      summary: The thin client's own route, which is internal and may change.
      responses:
        '200':
          description: Frames, as docs/internals/formats.md describes them.
          content:
            application/octet-stream:
              schema: {type: string}
        default: {$ref: '#/components/responses/Error'}
components:
  parameters:
    project: {name: project, in: path, required: true, schema: {type: string, pattern: '^[a-z0-9][a-z0-9_-]{0,62}$'}}
    secret: {name: secret, in: path, required: true, schema: {type: string}}
    onlyProject: {name: project, in: query, description: Only this project., schema: {type: string}}
    service: {name: service, in: query, description: Only these services., schema: {type: array, items: {type: string}}}
    wait: {name: wait, in: query, description: Answer only once all is ready or has failed., schema: {type: boolean, default: true}}
    tail: {name: tail, in: query, description: 'How many past items, or all. The default is 1000, or all with since or level.', schema: {type: string}}
    follow: {name: follow, in: query, description: Go on with new items., schema: {type: boolean, default: false}}
  responses:
    Error:
      description: >-
        Refused, and nothing was changed: 400 invalid_request, 403 forbidden, 404 no_route, unknown_project,
        unknown_service or unknown_secret, 405 no_route, 409 conflict, 422 invalid_manifest, 503 unavailable.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Error'}
  schemas:
    State: {enum: [waiting, starting, running, backing_off, stopping, stopped, completed, failed]}
    Health: {enum: [none, starting, healthy, unhealthy]}
    Level: {enum: [debug, info, warn, error, unknown]}
    Agent:
      type: object
      required: [status, pid, version, build, socket, state, detached, uptime_seconds, cgroups]
      properties:
        status: {const: ok}
        pid: {type: integer}
        version: {type: string}
        build: {type: string}
        socket: {type: string}
        state: {type: string, description: The folder of its store.}
        detached: {type: boolean, description: False when it runs in the foreground.}
        uptime_seconds: {type: integer}
        cgroups: {type: [string, 'null'], description: "Where new runs' cgroups go; null before the first launch, and where there can be none."}
    Service:
      type: object
      description: One instance.
      required: [project, name, replica, runtime, state, health, pid, restarts, exit_code, reason, uptime_seconds, lost_log_bytes, cpu_seconds, memory_bytes, unenforced_limits, warnings, container, microvm]
      properties:
        project: {type: string}
        name: {type: string}
        replica: {type: integer, minimum: 1}
        runtime: {enum: [process, container, microvm]}
        state: {$ref: '#/components/schemas/State'}
        health: {$ref: '#/components/schemas/Health'}
        pid: {type: [integer, 'null']}
        restarts: {type: integer, description: Automatic restarts since it was last changed or restarted on request.}
        exit_code: {type: [integer, 'null'], description: Of its last run to exit; 128 plus the number of a fatal signal.}
        reason: {type: [string, 'null'], description: For people; its wording may change.}
        uptime_seconds: {type: [integer, 'null']}
        lost_log_bytes: {type: integer}
        cpu_seconds: {type: [number, 'null'], description: Used by its current run.}
        memory_bytes: {type: [integer, 'null']}
        warnings: {type: array, description: 'From the checks before its latest launch, and of an update that it made fail.', items: {type: string}}
        update_failure: {type: string, description: Why it made the latest update fail. Absent otherwise.}
        unenforced_limits: {type: [string, 'null'], description: 'Which of its limits do not hold, and why.'}
        container: {oneOf: [{$ref: '#/components/schemas/Container'}, {type: 'null'}]}
        microvm: {oneOf: [{$ref: '#/components/schemas/Microvm'}, {type: 'null'}]}
    Dependencies:
      type: object
      required: [project, name, depends_on]
      properties:
        project: {type: string}
        name: {type: string}
        depends_on:
          type: array
          items:
            type: object
            required: [service, condition, required, restart]
            properties:
              service: {type: string}
              condition: {enum: [service_ready, service_started, service_healthy, service_completed_successfully]}
              required: {type: boolean}
              restart: {type: boolean}
    Microvm:
      type: object
      description: An instance's latest machine. Its image and addresses are under container.
      required: [vmm, emulated, vmm_pid, cpus, overhead_bytes, boot_seconds, volumes, console]
      properties:
        vmm: {enum: [firecracker, qemu]}
        emulated: {type: boolean}
        vmm_pid: {type: [integer, 'null']}
        cpus: {type: integer}
        overhead_bytes: {type: integer, description: What the VMM may use beside mem_limit.}
        boot_seconds: {type: object, description: 'By phase: prepare, kernel, setup and launch.', additionalProperties: {type: number}}
        volumes:
          type: array
          description: Those that are attached now.
          items:
            type: object
            required: [volume, target, device, read_only]
            properties: {volume: {type: string}, target: {type: string}, device: {type: string}, read_only: {type: boolean}}
        console: {type: string, description: The file with what the VMM and the guest's kernel last printed.}
    Container:
      type: object
      required: [image, image_id, digest, addresses, ports, labels]
      properties:
        image: {type: string}
        image_id: {type: string}
        digest: {type: [string, 'null'], description: Of the manifest that it is pinned to; null if it was loaded or built.}
        addresses: {type: object, description: By network., additionalProperties: {type: string}}
        ports: {type: array, description: 'Each as [ADDRESS:]PUBLISHED:TARGET/PROTOCOL.', items: {type: string}}
        labels: {type: object, additionalProperties: {type: string}}
    Image:
      type: object
      required: [id, names, digest, platform, size_bytes, last_used, used_by]
      properties:
        id: {type: string}
        names: {type: array, items: {type: string}}
        digest: {type: [string, 'null']}
        platform: {type: string}
        size_bytes: {type: integer, description: Of its blobs and its unpacked files.}
        last_used: {type: string, format: date-time}
        used_by: {type: array, description: Each as PROJECT/SERVICE., items: {type: string}}
    Volume:
      type: object
      required: [name, project, anonymous, format, path, created, snapshots, used_by]
      properties:
        name: {type: string}
        project: {type: [string, 'null'], description: Which made it; null if it was made by hand.}
        anonymous: {type: boolean}
        format: {enum: [folder, ext4, thin]}
        path: {type: string}
        created: {type: string, format: date-time}
        snapshots: {type: array, items: {type: string}}
        used_by: {type: array, description: Each as PROJECT/SERVICE., items: {type: string}}
    Network:
      type: object
      required: [name, driver, subnet, gateway, internal, members]
      properties:
        name: {type: string}
        driver: {enum: [bridge, macvlan]}
        subnet: {type: string}
        gateway: {type: string}
        internal: {type: boolean}
        members: {type: array, description: Each as PROJECT/SERVICE., items: {type: string}}
    Route:
      type: object
      required: [project, name, via, devices, state, reason, 'on', next_change, last_activation, sent_bytes, received_bytes, gateway]
      properties:
        project: {type: string}
        name: {type: string}
        via: {type: string}
        devices: {type: array, items: {type: string}}
        state: {enum: [blocked, routed, direct]}
        reason: {type: [string, 'null']}
        'on': {type: boolean, description: 'Whether its schedule, or a pause or resume, has it on.'}
        next_change: {type: [string, 'null'], format: date-time}
        last_activation: {type: [string, 'null'], format: date-time}
        sent_bytes: {type: integer}
        received_bytes: {type: integer}
        gateway:
          type: object
          required: [helper, link, address, mark, vlan]
          properties:
            helper: {enum: [hev-socks5-tunnel, redsocks]}
            link: {type: string}
            address: {type: string}
            mark: {type: integer, description: Also the number of its routing table.}
            vlan:
              type: [object, 'null']
              required: [link, parent, id, subnet]
              properties: {link: {type: string}, parent: {type: string}, id: {type: integer}, subnet: {type: string}}
    Status:
      type: object
      required: [agent, services, alerts]
      properties:
        agent: {$ref: '#/components/schemas/Agent'}
        services: {type: array, items: {$ref: '#/components/schemas/Service'}}
        alerts: {type: array, items: {type: string}}
    Project:
      type: object
      required: [name, manifest, services, instances]
      properties:
        name: {type: string}
        manifest: {type: string}
        services: {type: integer}
        instances: {type: object, description: How many are in each state., additionalProperties: {type: integer}}
    UpRequest:
      type: object
      required: [directory]
      additionalProperties: false
      properties:
        directory: {type: string, description: Absolute. It stands for the current folder of a command.}
        environment: {type: object, description: It stands for a command's., additionalProperties: {type: string}}
        files: {type: array, items: {type: string}}
        env_files: {type: array, items: {type: string}}
        project: {type: string}
        profiles: {type: array, items: {type: string}}
        runtime: {enum: [container, microvm], description: For each service with an image.}
    Outcome:
      type: object
      required: [project, ok, plan, failures, services, orphans, deleted, kept]
      properties:
        project: {type: string}
        ok: {type: boolean}
        plan:
          type: array
          items:
            type: object
            required: [service, action, reason]
            properties:
              service: {type: string}
              action: {enum: [create, start, restart, recreate, update, keep, stop, remove]}
              notable: {type: boolean, description: Whether a command shows the reason while it runs. Absent if false.}
              reason: {type: string}
        failures:
          type: array
          items:
            type: object
            required: [name, replica, reason, logs]
            properties:
              name: {type: string}
              replica: {type: integer}
              reason: {type: string}
              logs: {type: array, items: {type: string}}
        services: {type: array, items: {$ref: '#/components/schemas/Service'}}
        orphans:
          type: array
          description: The services that `up` left as they were, because the files that they came from were not read.
          items:
            type: object
            required: [service, file]
            properties:
              service: {type: string}
              file: {type: [string, 'null']}
              needed_by: {type: string, description: "The orphan that depends on it, if it stays only for that."}
        deleted: {type: array, description: The data that `down` deleted., items: {$ref: '#/components/schemas/DataItem'}}
        kept: {type: array, description: The volumes that it left to another project., items: {$ref: '#/components/schemas/DataItem'}}
    DataItem:
      type: object
      required: [kind, name]
      properties:
        kind: {enum: [volume, snapshot, data_folder, logs]}
        name: {type: string, description: "A volume's name, VOLUME/SNAPSHOT, or SERVICE.REPLICA."}
        node: {type: string, description: In a fleet.}
        reason: {type: string, description: Why it was kept.}
    ExecRequest:
      type: object
      required: [service, command]
      additionalProperties: false
      properties:
        service: {type: string}
        replica: {type: integer, default: 1}
        command: {type: array, items: {type: string}, minItems: 1}
        environment: {type: object, additionalProperties: {type: string}}
        working_dir: {type: string}
        terminal: {type: object, required: [columns, rows], properties: {columns: {type: integer}, rows: {type: integer}}}
    Grant:
      type: object
      required: [grant, session, expires]
      properties:
        grant: {type: string}
        session: {type: string, description: Its id in the audit log.}
        expires: {type: string, format: date-time}
    ExecOutput:
      type: object
      properties:
        stream: {enum: [stdout, stderr]}
        base64: {type: string}
        exit_code: {type: integer}
        note: {type: string, description: What the exit code does not say.}
    Secret:
      type: object
      required: [name, version, updated, used_by]
      properties:
        name: {type: string, description: PROJECT/NAME for one from a file or a variable.}
        version: {type: integer}
        updated: {type: string, format: date-time}
        used_by: {type: array, description: Each as PROJECT/SERVICE., items: {type: string}}
    SecretChange:
      type: object
      required: [name, version, changed, ok, outcomes]
      properties:
        name: {type: string}
        version: {type: integer}
        changed: {type: boolean, description: False if the latest version had this value already.}
        ok: {type: boolean}
        outcomes: {type: array, items: {$ref: '#/components/schemas/Outcome'}}
    Diagnosis:
      type: object
      required: [name, status, detail, fix]
      properties:
        name: {type: string}
        status: {enum: [ok, missing, broken]}
        detail: {type: string}
        fix: {type: [string, 'null']}
    LogRecord:
      type: object
      required: [time, source, project, service, replica, stream, level, message, raw, fields, partial]
      properties:
        time: {type: string, format: date-time}
        source: {type: string, description: 'web, or web#2 for a later replica.'}
        project: {type: string}
        service: {type: string}
        replica: {type: integer}
        stream: {enum: [stdout, stderr, reeve], description: reeve is for word of missed bytes.}
        level: {$ref: '#/components/schemas/Level'}
        message: {type: string}
        raw: {type: string, description: The line without its newline.}
        fields: {type: object, additionalProperties: true}
        partial: {type: boolean, description: More of the line may follow in the next record of this source and stream.}
        raw_base64: {type: string, description: 'The exact bytes, only where they are not UTF-8.'}
        missed_bytes: {type: integer}
    Event:
      type: object
      required: [cursor, time, type, project, service, replica, state, health, exit_code, layer, message]
      properties:
        cursor: {type: integer}
        time: {type: string, format: date-time}
        type:
          enum: [agent_started, boot_started, boot_layer_complete, boot_complete, boot_failed, state_changed, health_changed, removed, preflight, update_complete, update_failed, update_rolled_back, image_evicted, data_deleted, disk_low, disk_recovered, route_changed, exec, events_missed]
        project: {type: [string, 'null']}
        service: {type: [string, 'null']}
        replica: {type: [integer, 'null']}
        state: {oneOf: [{$ref: '#/components/schemas/State'}, {type: 'null'}]}
        health: {oneOf: [{$ref: '#/components/schemas/Health'}, {type: 'null'}]}
        exit_code: {type: [integer, 'null']}
        layer: {type: [integer, 'null']}
        message: {type: string}
    Error:
      type: object
      required: [error, message]
      properties:
        error: {type: string}
        message: {type: string}
        dependents: {type: array, description: The running services that stand in the way of a stop., items: {type: string}}
        problems:
          type: array
          items:
            type: object
            required: [severity, message, file, line, column]
            properties:
              severity: {enum: [error, warning]}
              message: {type: string}
              file: {type: [string, 'null']}
              line: {type: [integer, 'null']}
              column: {type: [integer, 'null']}
