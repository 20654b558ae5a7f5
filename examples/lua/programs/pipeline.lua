-- Two coroutines take turns: one makes numbers, and the other follows each
-- number's Collatz sequence. Their spans stay open across every yield.
local items = 300

local producer = coroutine.create(function()
  local finish = host.begin("producer")
  for n = 1, items do
    coroutine.yield(n)
  end
  finish()
end)

local consumer = coroutine.create(function(n)
  local finish = host.begin("consumer")
  local longest = 0
  while n do
    local finish_item = host.begin("collatz", "from", n)
    local steps = 0
    while n > 1 do
      n = n % 2 == 0 and n / 2 or 3 * n + 1
      steps = steps + 1
    end
    longest = math.max(longest, steps)
    finish_item()
    n = coroutine.yield()
  end
  finish()
  return longest
end)

local ok, result
repeat
  local _, n = assert(coroutine.resume(producer))
  ok, result = coroutine.resume(consumer, n)
  assert(ok, result)
until n == nil
assert(result == 127)
