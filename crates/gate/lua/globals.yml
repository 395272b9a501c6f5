# For the linter: what Redis, build.rs and the prelude give every script.
base: lua51
globals:
  ARGV: { any: true }
  KEYS: { any: true }
  cjson: { any: true }
  cmsgpack: { any: true }
  redis: { any: true }
  FORM: { any: true }
  LAST_POSSIBLE_FORM: { any: true }
  key: { any: true }
  args: { any: true }
  replid: { any: true }
  reply: { any: true }
