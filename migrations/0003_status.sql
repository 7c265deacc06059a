-- What running instances report, and the views that put it beside the history.

-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS rule_stats (
  id          VARCHAR(64) NOT NULL PRIMARY KEY,
  hits        BIGINT NOT NULL DEFAULT 0,
  errors      BIGINT NOT NULL DEFAULT 0,
  last_hit_at TIMESTAMP(6) NULL DEFAULT NULL COMMENT 'in event time',
  warm_at     TIMESTAMP(6) NULL DEFAULT NULL COMMENT 'in event time',
  warnings    TEXT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

-- The fields and types that instances have looked for in events, and whether any has found them.
CREATE TABLE IF NOT EXISTS rule_sightings (
  kind ENUM('field', 'type') NOT NULL,
  name VARCHAR(720) NOT NULL,
  seen BOOLEAN NOT NULL,
  PRIMARY KEY (kind, name)
) ENGINE = InnoDB CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE IF NOT EXISTS rule_heartbeats (
  server_id   INT UNSIGNED NOT NULL PRIMARY KEY,
  name        VARCHAR(255) NOT NULL,
  batch       BIGINT NOT NULL,
  partitions  TEXT NULL,
  lag_records BIGINT NULL,
  started_at  TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3),
  seen_at     TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3)
) ENGINE = InnoDB CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

-- An instance that stops removes its row; one that dies drops out here.
CREATE OR REPLACE VIEW rule_instances AS
SELECT name, server_id, batch, partitions, lag_records, started_at, seen_at
FROM rule_heartbeats
WHERE UNIX_TIMESTAMP(seen_at) > UNIX_TIMESTAMP() - 15;

-- Schedules are read against the server's clock here, and against event time when judging.
-- Without a collation of its own, MySQL compares state only for clients that have the migration's.
CREATE OR REPLACE VIEW rule_status AS
SELECT
  h.row_key AS id,
  CASE
    WHEN h.held THEN 'held'
    WHEN JSON_VALUE(l.after_row, '$.mode') = 'off' THEN 'off'
    WHEN CAST(REPLACE(REPLACE(JSON_VALUE(l.after_row, '$.effective_until'), 'T', ' '), 'Z', '') AS DATETIME(3))
      <= UTC_TIMESTAMP(3) THEN 'expired'
    WHEN CAST(REPLACE(REPLACE(JSON_VALUE(l.after_row, '$.effective_from'), 'T', ' '), 'Z', '') AS DATETIME(3))
      > UTC_TIMESTAMP(3) THEN 'scheduled'
    WHEN JSON_VALUE(l.after_row, '$.mode') = 'shadow' THEN 'shadow'
    ELSE 'live'
  END COLLATE utf8mb4_general_ci AS state,
  IF(h.held AND l.live_row IS NULL, NULL, l.version) AS version,
  IF(h.held, COALESCE(l.error, CONCAT('held with a bad row of group ', l.held_group, ': see rule_held')), NULL) AS error,
  s.warnings,
  COALESCE(s.hits, 0) AS hits,
  COALESCE(s.errors, 0) AS errors,
  s.last_hit_at,
  s.warm_at,
  l.held_group,
  l.changed_in
FROM rule_heads h
JOIN rule_log l ON (l.batch_id, l.table_name, l.row_key) = (h.batch_id, h.table_name, h.row_key)
LEFT JOIN rule_stats s ON s.id = h.row_key
WHERE h.table_name = 'rules' AND (h.held OR l.after_row IS NOT NULL);
