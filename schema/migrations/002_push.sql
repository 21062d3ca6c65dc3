-- The server's own credentials. They are kept here so that a backup holds them.
CREATE TABLE push_keys (
    name TEXT PRIMARY KEY,                      -- webpush, apns-production, apns-sandbox or fcm
    content TEXT NOT NULL,                      -- JSON
    bearer TEXT,                                -- the short-lived token made from it, shared between rounds
    renew_at INTEGER,
    issued_at INTEGER
);

CREATE TABLE push_devices (
    device INTEGER PRIMARY KEY REFERENCES devices ON DELETE CASCADE,
    service TEXT NOT NULL,
    lane TEXT NOT NULL,                         -- the host that takes its messages, which waits for no other
    address TEXT UNIQUE,                        -- JSON; null once the service says that it is gone
    status TEXT NOT NULL,                       -- active, disabled or retired
    problem TEXT,                               -- why the last attempt failed
    created_at INTEGER NOT NULL,
    registered_at INTEGER NOT NULL,             -- the last time; apps register on every launch
    sent_at INTEGER,
    planned_at INTEGER,                         -- nothing new falls due from then (null: no such promise)
    due_at INTEGER NOT NULL DEFAULT 0           -- until then
);
CREATE INDEX push_devices_by_due ON push_devices (due_at) WHERE status = 'active';
CREATE INDEX push_devices_by_plan ON push_devices (planned_at) WHERE status = 'active';

-- The queue, and the record that keeps a message from going twice. It holds no content: that is made at sending.
CREATE TABLE push_messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    device INTEGER NOT NULL REFERENCES devices ON DELETE CASCADE,
    kind TEXT NOT NULL,                         -- score, morning or evening
    day INTEGER NOT NULL,                       -- the person's local day
    state TEXT NOT NULL DEFAULT 'queued',       -- queued, sent, skipped or failed
    attempts INTEGER NOT NULL DEFAULT 0,
    next_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,                -- a message that is still queued then is dropped
    UNIQUE (device, kind, day)
);
CREATE INDEX push_messages_queued ON push_messages (expires_at, next_at) WHERE state = 'queued';
