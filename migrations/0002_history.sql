-- The history. rule_batches and rule_log only ever grow; rule_heads and rule_position are
-- bookmarks into them.

-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS rule_batches (
  id           BIGINT NOT NULL PRIMARY KEY,
  status       ENUM('applied', 'rejected') NOT NULL,
  source       ENUM('binlog', 'snapshot') NOT NULL,
  gap          BOOLEAN NOT NULL COMMENT 'stands for transactions that the binlog could not show',
  reason       TEXT NULL COMMENT 'why the tables were read',
  gtid         VARCHAR(255) NULL,
  binlog_file  VARCHAR(512) NOT NULL,
  binlog_start BIGINT UNSIGNED NULL COMMENT 'where the transaction begins',
  binlog_pos   BIGINT UNSIGNED NOT NULL COMMENT 'where it ends',
  committed_at TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  recorded_at  TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  author       VARCHAR(384) NULL,
  statements   MEDIUMTEXT NULL,
  error        MEDIUMTEXT NULL,
  resume_at    MEDIUMTEXT NOT NULL COMMENT 'the position to follow the binlog from',
  previous_id  BIGINT NULL COMMENT 'keeps the numbers gapless, also on a server that has lost its newest batches',
  FOREIGN KEY (previous_id) REFERENCES rule_batches (id)
) ENGINE = InnoDB CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

-- One entry per row that a batch changed, held or released. A row's newest entry up to a batch
-- says all there is to say about the row at that batch. Rows are JSON in text columns, which keep
-- every digit and take any depth.
CREATE TABLE IF NOT EXISTS rule_log (
  batch_id   BIGINT NOT NULL,
  table_name VARCHAR(7) NOT NULL,
  row_key    VARCHAR(720) NOT NULL COMMENT 'a rule id, a lookup name, or list/value',
  op         ENUM('insert', 'update', 'delete') NULL COMMENT 'NULL: only the verdict changed',
  before_row LONGTEXT NULL,
  after_row  LONGTEXT NULL COMMENT 'the row as it stands in its table',
  changed_in BIGINT NOT NULL COMMENT 'the batch that wrote after_row',
  outcome    ENUM('applied', 'held', 'unchanged') NOT NULL COMMENT 'unchanged: after_row was live already',
  version    INT NULL COMMENT 'the newest version that the rule has had',
  replaces   INT NULL COMMENT 'the version that this entry ends',
  held_group VARCHAR(32) NULL,
  live_row   LONGTEXT NULL COMMENT 'what stays live while after_row is held',
  error      TEXT NULL,
  PRIMARY KEY (batch_id, table_name, row_key),
  KEY by_row (row_key, table_name, replaces)
) ENGINE = InnoDB CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

-- Each row's newest entry, so that a start reads the present and not the past.
CREATE TABLE IF NOT EXISTS rule_heads (
  table_name VARCHAR(7) NOT NULL,
  row_key    VARCHAR(720) NOT NULL,
  batch_id   BIGINT NOT NULL,
  held       BOOLEAN NOT NULL,
  PRIMARY KEY (table_name, row_key),
  KEY by_held (held)
) ENGINE = InnoDB CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

-- How far the binlog is known to hold nothing after the newest batch.
CREATE TABLE IF NOT EXISTS rule_position (
  id        TINYINT NOT NULL PRIMARY KEY,
  batch_id  BIGINT NOT NULL,
  resume_at MEDIUMTEXT NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

-- Triggers touch a row here, which puts the account's name into the transaction's binlog events.
CREATE TABLE IF NOT EXISTS rule_authors (
  slot         SMALLINT UNSIGNED NOT NULL PRIMARY KEY,
  author       VARCHAR(384) NOT NULL,
  statement_at DATETIME(6) NOT NULL,
  written_at   DATETIME(4) NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE OR REPLACE VIEW rule_changes AS
SELECT batch_id, table_name, row_key, op, before_row, after_row, outcome, error
FROM rule_log
WHERE op IS NOT NULL;

CREATE OR REPLACE VIEW rule_held AS
SELECT h.table_name, h.row_key, l.held_group, l.changed_in, l.error, l.after_row AS held_row, l.live_row
FROM rule_heads h
JOIN rule_log l ON (l.batch_id, l.table_name, l.row_key) = (h.batch_id, h.table_name, h.row_key)
WHERE h.held = TRUE;

-- A version is live in [from_batch, to_batch) and [from_time, to_time). Its author is whoever
-- wrote the row, even if another's batch released it.
CREATE OR REPLACE VIEW rule_versions AS
SELECT
  v.row_key AS rule_id,
  v.version,
  v.batch_id AS from_batch,
  ended.id AS to_batch,
  began.recorded_at AS from_time,
  ended.recorded_at AS to_time,
  written.author,
  v.changed_in,
  v.row_key AS id,
  JSON_VALUE(v.after_row, '$.expr' /*!80021 RETURNING CHAR */) AS expr,
  JSON_VALUE(v.after_row, '$.event_type') AS event_type,
  JSON_VALUE(v.after_row, '$.tag') AS tag,
  JSON_VALUE(v.after_row, '$.decision') AS decision,
  CAST(JSON_VALUE(v.after_row, '$.priority') AS SIGNED) AS priority,
  JSON_UNQUOTE(JSON_EXTRACT(v.after_row, '$.alert')) NOT IN ('false', '0') AS alert,
  CAST(JSON_VALUE(v.after_row, '$.cooldown_seconds') AS UNSIGNED) AS cooldown_seconds,
  NULLIF(JSON_UNQUOTE(JSON_EXTRACT(v.after_row, '$.mask')), 'null') AS mask,
  JSON_UNQUOTE(JSON_EXTRACT(v.after_row, '$.discard')) NOT IN ('false', '0') AS discard,
  JSON_VALUE(v.after_row, '$.mode') AS mode,
  CAST(JSON_VALUE(v.after_row, '$.rollout_percent') AS DECIMAL(5, 2)) AS rollout_percent,
  FROM_UNIXTIME(TIMESTAMPDIFF(MICROSECOND, '1970-01-01',
    CAST(REPLACE(REPLACE(JSON_VALUE(v.after_row, '$.effective_from'), 'T', ' '), 'Z', '') AS DATETIME(3))) * 0.000001) AS effective_from,
  FROM_UNIXTIME(TIMESTAMPDIFF(MICROSECOND, '1970-01-01',
    CAST(REPLACE(REPLACE(JSON_VALUE(v.after_row, '$.effective_until'), 'T', ' '), 'Z', '') AS DATETIME(3))) * 0.000001) AS effective_until,
  NULLIF(JSON_UNQUOTE(JSON_EXTRACT(v.after_row, '$.must_match')), 'null') AS must_match,
  NULLIF(JSON_UNQUOTE(JSON_EXTRACT(v.after_row, '$.must_not_match')), 'null') AS must_not_match,
  JSON_VALUE(v.after_row, '$.note' /*!80021 RETURNING CHAR */) AS note
FROM rule_log v
JOIN rule_batches began ON began.id = v.batch_id
JOIN rule_batches written ON written.id = v.changed_in
LEFT JOIN rule_log successor
  ON (successor.row_key, successor.table_name, successor.replaces) = (v.row_key, 'rules', v.version)
LEFT JOIN rule_batches ended ON ended.id = successor.batch_id
WHERE v.table_name = 'rules' AND v.outcome = 'applied' AND v.after_row IS NOT NULL;
