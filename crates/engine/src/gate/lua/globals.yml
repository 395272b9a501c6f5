# For the linter: what Redis and the preludes give every script.
base: lua51
globals:
  ARGV: { any: true }
  KEYS: { any: true }
  cjson: { any: true }
  redis: { any: true }
  key: { any: true }
  shared: { any: true }
