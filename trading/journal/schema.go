package journal

const component = "journal"

// migrations only ever grows at its end. Each row's record column is the truth;
// the others are copies, for searches and for a person with the sqlite3 shell.
func migrations() []string {
	return []string{`
CREATE TABLE journal_header (
	id      INTEGER PRIMARY KEY CHECK (id = 1),
	site    TEXT NOT NULL,
	account TEXT NOT NULL,
	record  TEXT NOT NULL
);

CREATE TABLE orders (
	task_id       TEXT PRIMARY KEY,
	open          BOOLEAN NOT NULL,
	state         TEXT NOT NULL,
	site_order_id TEXT NOT NULL,
	updated_at    TEXT NOT NULL,
	record        TEXT NOT NULL
);
CREATE INDEX orders_open ON orders (open);
CREATE INDEX orders_updated_at ON orders (updated_at);

CREATE TABLE transitions (
	task_id         TEXT NOT NULL,
	seq             BIGINT NOT NULL,
	at              TEXT NOT NULL,
	step            TEXT NOT NULL,
	state           TEXT NOT NULL,
	evidence_ref    TEXT NOT NULL,
	evidence_sha256 TEXT NOT NULL,
	record          TEXT NOT NULL,
	PRIMARY KEY (task_id, seq)
);

CREATE VIEW evidence_index AS
	SELECT task_id, seq, at, step, evidence_ref, evidence_sha256 FROM transitions WHERE evidence_ref <> '';

CREATE TABLE outbox (
	seq     INTEGER PRIMARY KEY,
	task_id TEXT NOT NULL,
	parked  TEXT NOT NULL,
	record  TEXT NOT NULL
);

CREATE TABLE orphans (
	order_number TEXT PRIMARY KEY,
	record       TEXT NOT NULL
);
`}
}
