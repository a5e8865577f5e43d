BEGIN TRANSACTION;
CREATE TABLE boots (project TEXT PRIMARY KEY, layers_complete INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO "boots" VALUES('shop',1);
CREATE TABLE claims (id TEXT PRIMARY KEY, claim TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "claims" VALUES('shop.web.1','{"id":{"project":"shop","name":"web","replica":1},"ports":[{"host_ip":"127.0.0.1","published":{"first":9,"last":10},"target":{"first":9,"last":10},"protocol":"udp"}],"memory_bytes":67108864}');
CREATE TABLE events (
    cursor INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    type TEXT NOT NULL,
    project TEXT,
    service TEXT,
    replica INTEGER,
    state TEXT,
    health TEXT,
    exit_code INTEGER,
    layer INTEGER,
    message TEXT NOT NULL
);
INSERT INTO "events" VALUES(1,1798208826450,'agent_started',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'agent started (PID 18496), adopting 0 running');
INSERT INTO "events" VALUES(2,1798208826873,'boot_started','shop',NULL,NULL,NULL,NULL,NULL,NULL,'boot started on request');
INSERT INTO "events" VALUES(3,1798208826878,'state_changed','shop','job',1,'starting','none',NULL,NULL,'starting');
INSERT INTO "events" VALUES(4,1798208826878,'state_changed','shop','web',1,'starting','none',NULL,NULL,'starting');
INSERT INTO "events" VALUES(5,1798208826926,'state_changed','shop','web',1,'running','none',NULL,NULL,'running');
INSERT INTO "events" VALUES(6,1798208826928,'state_changed','shop','job',1,'running','none',NULL,NULL,'running');
INSERT INTO "events" VALUES(7,1798208826929,'boot_layer_complete','shop',NULL,NULL,NULL,NULL,NULL,1,'layer 1 complete: job, web');
INSERT INTO "events" VALUES(8,1798208826931,'state_changed','shop','job',1,'failed','none',3,NULL,'failed: exited with code 3');
INSERT INTO "events" VALUES(9,1798208826932,'boot_failed','shop',NULL,NULL,NULL,NULL,NULL,NULL,'boot failed: job exited with code 3');
INSERT INTO "events" VALUES(10,1798208826932,'state_changed','shop','web',1,'backing_off','none',1,NULL,'backing_off: exited with code 1');
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "facts" VALUES('boot','00000000-0000-0000-0000-000000000000');
CREATE TABLE goals (project TEXT NOT NULL, service TEXT NOT NULL, goal TEXT NOT NULL, PRIMARY KEY (project, service));
INSERT INTO "goals" VALUES('shop','job','{"project":"shop","owner":"/shop/reeve.yaml","spec":{"name":"job","process":{"command":{"kind":"shell","script":"exit 3"},"environment":{},"inherited":{},"working_dir":"/shop","user":null,"tty":false,"ulimits":[],"stop_signal":15,"stop_grace_period":"PT10S","logging":{"file_size":10485760,"files":5}},"limits":{"memory":null,"cpu_shares":null,"cpus":null,"pids":null},"bind_ip":null,"ports":[],"health_check":null,"policy":{"replicas":1,"depends_on":[],"restart":{"mode":"no","limit":0},"backoff":{"initial":"PT1S","max":"PT30S","multiplier":2.0,"reset_after":"PT30S"},"start_timeout":"PT1M","autostart":true,"job":false},"declared":{"command":"shell\u0000exit 3","working_dir":"/shop"}},"desire":"running","revision":1,"attempt":0}');
INSERT INTO "goals" VALUES('shop','web','{"project":"shop","owner":"/shop/reeve.yaml","spec":{"name":"web","process":{"command":{"kind":"shell","script":"exit 1"},"environment":{},"inherited":{},"working_dir":"/shop","user":null,"tty":false,"ulimits":[],"stop_signal":15,"stop_grace_period":"PT10S","logging":{"file_size":10485760,"files":5}},"limits":{"memory":67108864,"cpu_shares":512,"cpus":0.5,"pids":100},"bind_ip":"127.0.0.1","ports":[{"host_ip":"127.0.0.1","published":{"first":9,"last":10},"target":{"first":9,"last":10},"protocol":"udp"}],"health_check":null,"policy":{"replicas":1,"depends_on":[],"restart":{"mode":"on_failure","limit":0},"backoff":{"initial":"PT1H","max":"PT1H","multiplier":2.0,"reset_after":"PT30S"},"start_timeout":"PT1M","autostart":true,"job":false},"declared":{"bind_ip":"127.0.0.1","command":"shell\u0000exit 1","cpu_shares":"512","cpus":"0.5","mem_limit":"67108864","pids_limit":"100","ports":"127.0.0.1:9-10:9-10/udp","working_dir":"/shop"}},"desire":"running","revision":1,"attempt":0}');
CREATE TABLE instances (id TEXT PRIMARY KEY, memory TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "instances" VALUES('shop.job.1','{"id":{"project":"shop","name":"job","replica":1},"state":"failed","health":"none","reason":"exited with code 3","retry_at":{"millis":9223372036854775807},"revision":1,"attempt":0,"history":{"restarts":0,"streak":0,"last_run":1,"ready_run":0,"exit_code":3,"grace_expired":false,"setbacks":1,"last_setback":"exited with code 3","lost_bytes":0}}');
INSERT INTO "instances" VALUES('shop.web.1','{"id":{"project":"shop","name":"web","replica":1},"state":"backing_off","health":"none","reason":"exited with code 1","retry_at":{"millis":11817216},"revision":1,"attempt":0,"history":{"restarts":0,"streak":1,"last_run":2,"ready_run":0,"exit_code":1,"grace_expired":false,"setbacks":1,"last_setback":"exited with code 1","lost_bytes":0}}');
COMMIT;
PRAGMA user_version = 2;
