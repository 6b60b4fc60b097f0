package ordersql

import "github.com/orderonce/orderonce/internal/sqldb"

// component names the queue's migrations and its write lock.
const component = "orderqueue"

// migrations are the schema's versions, in their order. Their functions replace
// any of the same name, as those outlive tables that were dropped or restored.
func migrations() []string {
	return []string{schemaV1, schemaV2 + sqldb.ForPostgres(reserveFunction+submitFunction+outdatedFunction)}
}

// schemaV2 goes with the fields that a gateway of version 1 would drop from
// record_json. Such a gateway refuses to start on it. One that is still running
// reads queue_state.revision before each write, so the new name stops it too.
const schemaV2 = `
ALTER TABLE queue_state RENAME COLUMN revision TO cache_stamp;
ALTER TABLE task_reports ADD COLUMN payable_minor BIGINT;
ALTER TABLE task_reports ADD COLUMN payable_currency TEXT;
UPDATE task_reports SET payable_minor = payable_yen, payable_currency = 'JPY' WHERE payable_yen IS NOT NULL;

CREATE TABLE task_inbox (
	task_id     {{key}} NOT NULL PRIMARY KEY,
{{sqlite}}   place BIGINT,
{{postgres}} place BIGSERIAL,
	intent_json TEXT,
	entry_json  TEXT
);
CREATE INDEX idx_task_inbox_place ON task_inbox (place) WHERE place > 0;
-- Samples of the text would outlive a redaction, as ANALYZE keeps those of an empty table.
{{postgres}} ALTER TABLE task_inbox ALTER intent_json SET STATISTICS 0, ALTER entry_json SET STATISTICS 0;

CREATE TABLE queue_probe (filler TEXT);
-- A table with no key refuses every DELETE once it is published for replication.
{{postgres}} ALTER TABLE queue_probe REPLICA IDENTITY FULL;

{{sqlite}}   CREATE INDEX idx_tasks_site ON tasks (site);
{{postgres}} CREATE INDEX idx_tasks_site ON tasks (site, seq);
CREATE INDEX idx_queue_alerts_kind ON queue_alerts (kind, id);
ALTER TABLE queue_state ADD COLUMN pruned_event BIGINT NOT NULL DEFAULT 0;
ALTER TABLE queue_state ADD COLUMN pruned_alert BIGINT NOT NULL DEFAULT 0;
`

// schemaV1 is released: a change to the schema is a further migration.
const schemaV1 = `
CREATE TABLE tasks (
{{sqlite}}   seq      INTEGER PRIMARY KEY,
{{postgres}} seq      BIGINT PRIMARY KEY,
	task_id          {{key}} NOT NULL UNIQUE,
	site             {{key}} NOT NULL,
	account          {{key}} NOT NULL,
	assigned_worker  {{key}} NOT NULL,
	mode             {{key}} NOT NULL,
	priority         BIGINT NOT NULL,
	status           {{key}} NOT NULL,
	lane             {{key}},
	lease_owner      TEXT,
	lease_expires_at {{time}},
	lease_count      BIGINT NOT NULL DEFAULT 0,
	handover         BIGINT NOT NULL DEFAULT 0,
	held             BIGINT NOT NULL DEFAULT 0,
	site_order_id    TEXT,
	ordered_at       {{time}},
	due_at           {{time}},
	recent_at        {{time}},
	created_at       {{time}} NOT NULL,
	updated_at       {{time}} NOT NULL,
	intent_json      TEXT NOT NULL,
	record_json      TEXT NOT NULL,
	damaged_json     TEXT
);
CREATE UNIQUE INDEX idx_tasks_lane ON tasks (lane) WHERE lane IS NOT NULL;
{{sqlite}}   CREATE INDEX idx_tasks_status ON tasks (status);
{{postgres}} CREATE INDEX idx_tasks_status ON tasks (status, seq);
CREATE INDEX idx_tasks_pending ON tasks (account, site, assigned_worker, mode, priority DESC, seq) WHERE status = 'queued';
CREATE INDEX idx_tasks_account ON tasks (account, seq) WHERE account <> '';
CREATE INDEX idx_tasks_created ON tasks (created_at);
CREATE INDEX idx_tasks_ordered ON tasks (ordered_at) WHERE ordered_at IS NOT NULL;
CREATE INDEX idx_tasks_due     ON tasks (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX idx_tasks_recent  ON tasks (recent_at) WHERE recent_at IS NOT NULL;

CREATE TABLE task_reports (
	task_id       {{key}} NOT NULL,
	state         {{key}} NOT NULL,
	payable_yen   BIGINT,
	pay_deadline  {{time}},
	site_order_id TEXT,
	evidence_ref  TEXT,
	detail        TEXT,
	reported_at   {{time}} NOT NULL,
	PRIMARY KEY (task_id, state)
)
{{sqlite}} WITHOUT ROWID
;

CREATE TABLE task_claims (
	claim_id {{key}} NOT NULL,
	task_seq BIGINT NOT NULL,
	PRIMARY KEY (claim_id, task_seq)
)
{{sqlite}} WITHOUT ROWID
;

CREATE TABLE task_orders (
	site_order_id {{key}} NOT NULL,
	task_seq      BIGINT NOT NULL,
	PRIMARY KEY (site_order_id, task_seq)
)
{{sqlite}} WITHOUT ROWID
;

CREATE TABLE task_counts (
	scope  {{key}} NOT NULL,
	site   {{key}} NOT NULL,
	status {{key}} NOT NULL,
	tasks  BIGINT NOT NULL,
	PRIMARY KEY (scope, site, status)
)
{{sqlite}} WITHOUT ROWID
;

CREATE TABLE route_heads (
	account         {{key}} NOT NULL,
	site            {{key}} NOT NULL,
	assigned_worker {{key}} NOT NULL,
	mode            {{key}} NOT NULL,
	unassigned      BIGINT NOT NULL,
	rank            BIGINT NOT NULL,
	task_seq        BIGINT NOT NULL,
	task_id         TEXT NOT NULL,
	PRIMARY KEY (account, site, assigned_worker, mode)
)
{{sqlite}} WITHOUT ROWID
;
CREATE INDEX idx_route_heads_order ON route_heads (unassigned, rank, task_seq, task_id);

CREATE TABLE task_events (
{{sqlite}}   seq INTEGER PRIMARY KEY,
{{postgres}} seq BIGINT PRIMARY KEY,
	type      TEXT NOT NULL,
	task_id   TEXT,
	task_seq  BIGINT,
	at        {{time}},
	data_json TEXT NOT NULL
);
CREATE INDEX idx_task_events_task ON task_events (task_seq) WHERE task_seq IS NOT NULL;

CREATE TABLE workers (
	worker_id         {{key}} PRIMARY KEY,
	last_seen_at      {{time}} NOT NULL,
	registration_json TEXT NOT NULL
);

CREATE TABLE queue_alerts (
	id        BIGINT PRIMARY KEY,
	kind      {{key}} NOT NULL,
	subject   {{key}} NOT NULL,
	cause     TEXT NOT NULL,
	message   TEXT NOT NULL,
	raised_at {{time}},
	acked_at  {{time}},
	ended_at  {{time}}
);
CREATE INDEX idx_queue_alerts_subject ON queue_alerts (subject, kind, id);
CREATE INDEX idx_queue_alerts_lasting ON queue_alerts (kind, id) WHERE ended_at IS NULL;
CREATE INDEX idx_queue_alerts_open    ON queue_alerts (id) WHERE ended_at IS NULL AND acked_at IS NULL;

CREATE TABLE queue_pauses (
	place   BIGINT PRIMARY KEY,
	account TEXT NOT NULL,
	since   {{time}}
);

CREATE TABLE queue_state (
{{sqlite}}   id INTEGER PRIMARY KEY,
{{postgres}} id BIGINT PRIMARY KEY,
	revision    BIGINT NOT NULL,
	event_floor BIGINT NOT NULL
);
INSERT INTO queue_state VALUES (1, 0, 0);
`
