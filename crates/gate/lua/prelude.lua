--# selene: allow(unused_variable)
-- build.rs starts every script with this, and gives it what layout.rs defines. `replid` is the master_replid that the
-- caller's connection has read, and `args` holds the script's own arguments by name.
local replid, args = ARGV[1], cmsgpack.unpack(ARGV[2])

-- The body is one string, since Spin flattens lists, and before 3.5 drops their nils.
local function reply(verdict, body)
  return { verdict, cmsgpack.pack(body) }
end
