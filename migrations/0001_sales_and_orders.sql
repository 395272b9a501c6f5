-- Times are milliseconds since 1970. Ids from outside are VARBINARY, so that they compare byte for byte.
-- MySQL cannot roll back a change of schema, so every statement must be safe to run again.

-- Each transaction that changes a sale first locks its row here.
CREATE TABLE IF NOT EXISTS stampede_sales (
  id VARBINARY(64) NOT NULL PRIMARY KEY,
  settings MEDIUMTEXT NOT NULL COMMENT 'JSON, as the API takes it',
  is_listed BIGINT NOT NULL DEFAULT 0,
  version BIGINT NOT NULL DEFAULT 0 COMMENT 'rises with every change',
  epoch BIGINT NOT NULL DEFAULT 0 COMMENT 'rises with every recovery of the gate',
  order_count BIGINT NOT NULL DEFAULT 0,
  next_expiry_ms BIGINT COMMENT 'no hold ends before this',
  line TEXT COMMENT 'JSON, with the secret seed',
  line_due_ms BIGINT COMMENT 'when the line may next move',
  retire_ms BIGINT COMMENT 'when the gate may go; NULL once it has gone',
  KEY by_retirement (retire_ms)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS stampede_items (
  sale VARBINARY(64) NOT NULL,
  sku VARBINARY(256) NOT NULL,
  stock BIGINT NOT NULL,
  held BIGINT NOT NULL DEFAULT 0,
  sold BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (sale, sku),
  CONSTRAINT stampede_never_oversold CHECK (held >= 0 AND sold >= 0 AND held + sold <= stock)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- Rows are appended in the order of their key, so the random ids burden one narrow index only.
CREATE TABLE IF NOT EXISTS stampede_orders (
  sale VARBINARY(64) NOT NULL,
  sequence BIGINT NOT NULL,
  id VARBINARY(32) NOT NULL,
  buyer VARBINARY(255) NOT NULL,
  sku VARBINARY(256) NOT NULL,
  quantity BIGINT NOT NULL,
  price BIGINT NOT NULL COMMENT 'of one unit, in minor units',
  currency VARBINARY(3) NOT NULL,
  created_ms BIGINT NOT NULL,
  pay_by_ms BIGINT,
  status VARBINARY(16) NOT NULL,
  version BIGINT NOT NULL COMMENT 'the version of the sale at the last change of this row',
  hold_ends_ms BIGINT COMMENT 'set only while the hold is live',
  paid_ms BIGINT,
  payment_id VARBINARY(255),
  reason VARBINARY(32),
  PRIMARY KEY (sale, sequence),
  UNIQUE KEY by_id (sale, id),
  KEY by_buyer (sale, buyer),
  KEY by_version (sale, version),
  KEY by_hold_end (sale, hold_ends_ms)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- Claims that could not be read.
CREATE TABLE IF NOT EXISTS stampede_parked (
  sale VARBINARY(64) NOT NULL,
  entry VARBINARY(48) NOT NULL COMMENT 'its id in the stream',
  payload MEDIUMTEXT NOT NULL COMMENT 'with bytes outside ASCII escaped',
  fault TEXT NOT NULL,
  PRIMARY KEY (sale, entry)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- Every payment reported, with the answer that it got.
CREATE TABLE IF NOT EXISTS stampede_payments (
  sale VARBINARY(64) NOT NULL,
  id VARBINARY(255) NOT NULL,
  order_id VARBINARY(32) NOT NULL,
  refusal VARBINARY(32),
  PRIMARY KEY (sale, id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS stampede_refunds (
  number BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  sale VARBINARY(64) NOT NULL,
  id VARBINARY(32) NOT NULL,
  order_id VARBINARY(32) NOT NULL,
  payment_id VARBINARY(255) NOT NULL,
  amount BIGINT NOT NULL,
  currency VARBINARY(3) NOT NULL,
  reason VARBINARY(32) NOT NULL,
  status VARBINARY(16) NOT NULL,
  created_ms BIGINT NOT NULL,
  UNIQUE KEY by_id (sale, id),
  KEY by_sale (sale, number)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- The outbox. An event is written in the transaction that causes it.
CREATE TABLE IF NOT EXISTS stampede_events (
  number BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  created_ms BIGINT NOT NULL,
  sale VARBINARY(64) NOT NULL,
  type VARBINARY(32) NOT NULL,
  body TEXT NOT NULL,
  status VARBINARY(16) NOT NULL DEFAULT 'pending',
  attempts BIGINT NOT NULL DEFAULT 0,
  next_attempt_ms BIGINT COMMENT 'NULL once delivered or given up',
  last_error VARCHAR(255),
  alert_due_ms BIGINT,
  KEY by_next_attempt (next_attempt_ms),
  KEY by_status (status, number),
  KEY by_alert (alert_due_ms)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS stampede_alerts (
  type VARBINARY(32) NOT NULL PRIMARY KEY,
  last_sent_ms BIGINT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- A sale's line. A place is not stored: it follows from the number and the sale's seed.
CREATE TABLE IF NOT EXISTS stampede_entrants (
  sale VARBINARY(64) NOT NULL,
  number BIGINT NOT NULL COMMENT 'in order of arrival, from 0',
  buyer VARBINARY(255) NOT NULL,
  ticket VARBINARY(32) NOT NULL,
  version BIGINT NOT NULL,
  turn_ends_ms BIGINT,
  live_until_ms BIGINT COMMENT 'the turn keeps units until then; NULL once it has bought',
  PRIMARY KEY (sale, number),
  UNIQUE KEY by_buyer (sale, buyer),
  KEY by_version (sale, version),
  KEY by_turn (sale, live_until_ms)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
