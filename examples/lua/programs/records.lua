-- Encodes records as JSON, has the host checksum each, and flushes them.
local function encode(value)
  if type(value) == "string" then
    return '"' .. value .. '"'
  elseif type(value) ~= "table" then
    return tostring(value)
  end
  local parts = {}
  if #value > 0 then
    for i, item in ipairs(value) do
      parts[i] = encode(item)
    end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for key, item in pairs(value) do
    parts[#parts + 1] = encode(key) .. ":" .. encode(item)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

assert(encode({ b = { 1, 2 }, a = "x" }) == '{"a":"x","b":[1,2]}')

local sums = {}
for id = 1, 1000 do
  local finish = host.begin("encode", "kind", id % 10 == 0 and "large" or "small", "id", id)
  local samples = {}
  for i = 1, id % 10 == 0 and 60 or 4 do
    samples[i] = id * i
  end
  local text = encode({ id = id, name = "record " .. id, samples = samples })
  finish()
  sums[id] = host.checksum(text)
end
host.flush()
