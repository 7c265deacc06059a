-- The tables that operators edit.
--
-- Text compares byte for byte, trailing spaces included. MySQL and MariaDB have different names
-- for that collation, and each reads only its own conditional comment.

-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS rules (
  id               VARCHAR(64) NOT NULL PRIMARY KEY,
  expr             TEXT NOT NULL COMMENT 'the rule hits when this is TRUE',
  event_type       VARCHAR(64) NULL COMMENT 'NULL: events of every type',
  tag              VARCHAR(64) NULL,
  decision         VARCHAR(32) NULL COMMENT 'the first hit that has one decides the event',
  priority         INT NOT NULL DEFAULT 0 COMMENT 'highest first, then by id',
  alert            BOOLEAN NOT NULL DEFAULT FALSE,
  cooldown_seconds INT UNSIGNED NOT NULL DEFAULT 0,
  mask             JSON NULL COMMENT 'field: last4, hash, redact or remove',
  discard          BOOLEAN NOT NULL DEFAULT FALSE,
  mode             ENUM('live', 'shadow', 'off') COLLATE utf8mb4_general_ci NOT NULL DEFAULT 'live',
  rollout_percent  DECIMAL(5, 2) NOT NULL DEFAULT 100 CHECK (rollout_percent BETWEEN 0 AND 100),
  effective_from   TIMESTAMP(3) NULL DEFAULT NULL COMMENT 'in event time',
  effective_until  TIMESTAMP(3) NULL DEFAULT NULL COMMENT 'in event time',
  must_match       JSON NULL COMMENT 'samples, checked before the rule goes live',
  must_not_match   JSON NULL COMMENT 'samples, checked before the rule goes live',
  note             TEXT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE IF NOT EXISTS lists (
  list       VARCHAR(64) NOT NULL,
  value      VARCHAR(512) NOT NULL,
  expires_at TIMESTAMP(3) NULL DEFAULT NULL COMMENT 'in event time',
  note       TEXT NULL,
  PRIMARY KEY (list, value)
) ENGINE = InnoDB CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE IF NOT EXISTS lookups (
  name         VARCHAR(64) NOT NULL PRIMARY KEY COMMENT 'conditions read name.column',
  source_table VARCHAR(160) NOT NULL COMMENT 'table or database.table, on this server',
  key_column   VARCHAR(64) NOT NULL,
  event_field  TEXT NOT NULL COMMENT 'a field, or an expression without windows',
  `columns`    JSON NULL COMMENT 'NULL: all but the key',
  defaults     JSON NULL COMMENT 'what a miss gives'
) ENGINE = InnoDB CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;
