-- Times are Unix milliseconds; days count from 1970-01-01.

CREATE TABLE server (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    epoch TEXT NOT NULL,                        -- changes on a restore, and phones then upload again
    model_version TEXT REFERENCES models,       -- the live model
    public_url TEXT,                            -- where it last served, for pairing links that commands make
    hide_forecasts INTEGER NOT NULL DEFAULT 0,  -- a study that must not change what it measures
    scrub_pending INTEGER NOT NULL DEFAULT 0    -- an erasure's bytes may still be in the file
);

CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL,                          -- random: names the person in the ledger and in cohort exports
    name TEXT NOT NULL UNIQUE,
    simulated INTEGER NOT NULL,
    created_at INTEGER NOT NULL
);

-- The row that every push rewrites. From model_version on, it is derived from the person's records.
CREATE TABLE states (
    person INTEGER PRIMARY KEY REFERENCES people ON DELETE CASCADE,
    revision INTEGER NOT NULL DEFAULT 0,        -- counts commits, so that a plan made without the lock can be checked
    cursor INTEGER NOT NULL DEFAULT 0,          -- the highest sequence number among the person's records
    model_version TEXT,                         -- null, or not the live one: replay before use
    setup BLOB,                                 -- time zone, variables and priors
    as_of INTEGER,                              -- the newest diary day
    forecast_day INTEGER,                       -- the person's local day when a forecast was last issued
    checkpoint BLOB,                            -- the state through as_of - 1; null if the diary starts on as_of
    tip BLOB                                    -- the state through as_of
);

-- Two older states of each person, from which recent edits are replayed.
CREATE TABLE checkpoints (
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    day INTEGER NOT NULL,
    state BLOB NOT NULL,
    UNIQUE (person, day)
);

-- The current version of every synced row. The key is the person above a 42-bit sequence number, so a
-- person's rows lie together in the order that they changed, and a pull is one range scan.
CREATE TABLE records (
    key INTEGER PRIMARY KEY CHECK (key >> 42 = person),
    person INTEGER NOT NULL,
    tbl TEXT NOT NULL,
    id TEXT NOT NULL,
    day INTEGER,                                -- the last diary day that it bears on; null if on none
    rank INTEGER NOT NULL,                      -- recorded_at, but no later than its receipt; -1 if imported
    body TEXT,                                  -- JSON, as pulled; null is a tombstone
    UNIQUE (person, tbl, id)
);
CREATE INDEX records_by_day ON records (person, day) WHERE day IS NOT NULL;

-- Every received version that is not the current one.
CREATE TABLE versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    tbl TEXT NOT NULL,
    record_id TEXT NOT NULL,
    digest BLOB NOT NULL,                       -- of body and reason, so that a retry adds nothing
    body TEXT NOT NULL,
    reason TEXT NOT NULL,
    kept_at INTEGER NOT NULL,
    UNIQUE (person, tbl, record_id, digest)
);

CREATE TABLE devices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    token_hash BLOB NOT NULL UNIQUE,
    name TEXT NOT NULL,
    created_at INTEGER NOT NULL
);
CREATE INDEX devices_by_person ON devices (person);

CREATE TABLE pairings (
    code_hash BLOB PRIMARY KEY,
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX pairings_by_person ON pairings (person);

CREATE TABLE admins (
    name TEXT PRIMARY KEY,
    token_hash BLOB NOT NULL UNIQUE,
    created_at INTEGER NOT NULL
);

CREATE TABLE models (
    version TEXT PRIMARY KEY,
    parameters TEXT NOT NULL,                   -- JSON
    created_at INTEGER NOT NULL,
    replaced TEXT REFERENCES models             -- what was live before it: where a rollback goes
);

CREATE TABLE model_files (
    version TEXT NOT NULL REFERENCES models,
    name TEXT NOT NULL,
    content BLOB NOT NULL,
    UNIQUE (version, name)
);

INSERT INTO server (id, epoch) VALUES (1, lower(hex(randomblob(8))));
