-- Ways to change the rules that a binlog reader can get wrong. TestMySQLBinlogScenarios runs each on
-- one connection, once while rulecast runs and once while it is stopped.
--
-- The rules "one" and "two" are there at first, and both hit. So does every rule whose condition is
-- 'x = 1'. A rule whose id starts with "undone" is rolled back, and must never be recorded.

--- a statement in the middle of a transaction
BEGIN;
UPDATE rules SET expr = 'x = 2' WHERE id = 'one';
SAVEPOINT s;
INSERT INTO rules (id, expr) VALUES ('undone', 'x = 1');
ROLLBACK TO s;
INSERT INTO rules (id, expr) VALUES ('new', 'x = 1');
COMMIT;

--- groups without an XID
CREATE TABLE journal (n INT) ENGINE = MyISAM;
INSERT INTO journal VALUES (1);
DELETE FROM rules WHERE id = 'one';
CREATE TABLE copied AS SELECT * FROM rules;

--- XA, committed and rolled back
XA START 'scenario-1';
INSERT INTO rules (id, expr) VALUES ('undone', 'x = 1');
XA END 'scenario-1';
XA PREPARE 'scenario-1';
XA ROLLBACK 'scenario-1';
XA START 'scenario-2';
INSERT INTO rules (id, expr) VALUES ('new', 'x = 1');
XA END 'scenario-2';
XA PREPARE 'scenario-2';
XA COMMIT 'scenario-2';

--- rollback after a temporary table
BEGIN;
INSERT INTO rules (id, expr) VALUES ('undone', 'x = 1');
CREATE TEMPORARY TABLE scratch (n INT);
ROLLBACK;
BEGIN;
INSERT INTO rules (id, expr) VALUES ('new', 'x = 1');
SAVEPOINT s;
INSERT INTO rules (id, expr) VALUES ('undone-too', 'x = 1');
CREATE TEMPORARY TABLE scratch_too (n INT);
ROLLBACK TO s;
COMMIT;

--- rollback after a write to MyISAM
CREATE TABLE journal (n INT) ENGINE = MyISAM;
BEGIN;
INSERT INTO journal VALUES (1);
INSERT INTO rules (id, expr) VALUES ('undone', 'x = 1');
-- With GTIDs, MySQL refuses this order.
/*M! INSERT INTO journal VALUES (2) */ /*!80000 DO 0 */;
ROLLBACK;

--- columns that change places
INSERT INTO rules (id, expr, tag, event_type) VALUES ('old-shape', 'x = 1', 'old', NULL);
ALTER TABLE rules MODIFY tag VARCHAR(64) NULL FIRST;
ALTER TABLE rules ADD owner VARCHAR(64) NULL AFTER id;
INSERT INTO rules (id, expr, tag, owner) VALUES ('new-shape', 'x = 1', 'new', 'risk');

--- minimal row images
SET binlog_row_image = MINIMAL;
UPDATE rules SET tag = 'minimal' WHERE id = 'one';
INSERT INTO rules (id, expr) VALUES ('new', 'x = 1');

--- row images without blobs
SET binlog_row_image = NOBLOB;
UPDATE rules SET tag = 'noblob' WHERE id = 'one';

--- partial JSON updates
UPDATE rules SET must_match = '[{"x": 1, "padding": "so that a difference is shorter than the document"}]';
SET /*!80003 binlog_row_value_options = PARTIAL_JSON, */ @done = 1;
UPDATE rules SET tag = 'partial', must_match = JSON_REPLACE(must_match, '$[0].padding', 'p') WHERE id = 'one';

--- a compressed transaction
SET /*!80020 binlog_transaction_compression = ON, */ @done = 1;
INSERT INTO rules (id, expr, note) VALUES ('new', 'x = 1', REPEAT('compressible ', 500));

--- statement format
SET binlog_format = STATEMENT;
UPDATE rules SET expr = 'x = 2' WHERE id = 'one';

--- a table swap
CREATE TABLE rules_next (LIKE rules);
INSERT INTO rules_next (id, expr) VALUES ('new', 'x = 1');
RENAME TABLE rules TO rules_old, rules_next TO rules;

--- a table that is gone for a while
RENAME TABLE rules TO parked;
DELETE FROM parked WHERE id = 'one';
RENAME TABLE parked TO rules;

--- TRUNCATE
TRUNCATE rules;
INSERT INTO rules (id, expr) VALUES ('new', 'x = 1');
