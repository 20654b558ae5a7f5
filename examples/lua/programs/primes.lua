-- Counts primes with the sieve of Eratosthenes, a hundred times over.
local limit = 6000
local composite = {}

local function sieve()
  for n = 1, limit do
    composite[n] = false
  end
  local found = 0
  for n = 2, limit do
    if not composite[n] then
      found = found + 1
      for multiple = n * n, limit, n do
        composite[multiple] = true
      end
    end
  end
  return found
end

local finish = host.begin("sieve", "limit", limit)
for _ = 1, 100 + host.extra_cpu do
  assert(sieve() == 783)
end
finish()
