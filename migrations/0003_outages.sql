ALTER TABLE stampede_sales
  ADD COLUMN deferred_ms BIGINT NOT NULL DEFAULT 0 COMMENT 'outages so far; add it to the hold_ends_ms of an order',
  ADD COLUMN recovered_ms BIGINT NOT NULL DEFAULT 0 COMMENT 'when the last outage ended',
  ADD COLUMN edited_version BIGINT NOT NULL DEFAULT 0 COMMENT 'the version of the last edit',
  ADD COLUMN priced_version BIGINT NOT NULL DEFAULT 0 COMMENT 'the version of the last edit of a price',
  ADD COLUMN contested_ms BIGINT COMMENT 'since when another Redis has asked for the gate';

-- Each sale with live holds that a drain watches. It is written twice a second, so it is kept apart from the settings.
CREATE TABLE stampede_attendance (
  sale VARBINARY(64) NOT NULL PRIMARY KEY,
  attended_ms BIGINT NOT NULL COMMENT 'when the sale was last seen able to take a payment'
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- The upgrade is an outage too. The schema before this did not say when it last served, so its last order stands for that.
INSERT IGNORE INTO stampede_attendance
SELECT id, (SELECT created_ms FROM stampede_orders WHERE sale = stampede_sales.id ORDER BY sequence DESC LIMIT 1)
FROM stampede_sales WHERE next_expiry_ms IS NOT NULL AND order_count > 0;
