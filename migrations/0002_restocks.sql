-- Each restock, so that a key adds its units once.
CREATE TABLE stampede_restocks (
  sale VARBINARY(64) NOT NULL,
  restock_key VARBINARY(255) NOT NULL,
  sku VARBINARY(256) NOT NULL,
  added BIGINT NOT NULL,
  PRIMARY KEY (sale, restock_key)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
