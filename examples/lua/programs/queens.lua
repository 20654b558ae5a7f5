-- Counts the ways to place n queens so that none attacks another.
local function solve(n)
  local file, rising, falling = {}, {}, {}
  local function place(rank)
    if rank > n then
      return 1
    end
    local ways = 0
    for f = 1, n do
      local up, down = rank + f, rank - f + n
      if not (file[f] or rising[up] or falling[down]) then
        file[f], rising[up], falling[down] = true, true, true
        ways = ways + place(rank + 1)
        file[f], rising[up], falling[down] = false, false, false
      end
    end
    return ways
  end
  return place(1)
end

for n, ways in ipairs({ 1, 0, 0, 2, 10, 4, 40, 92, 352 }) do
  local finish = host.begin("solve", "queens", n)
  assert(solve(n) == ways)
  finish()
end
