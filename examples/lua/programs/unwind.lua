-- An error skips the ends of two spans. Ending the span around the pcall ends
-- them too, and the dump marks them as forced.
local function validate(order)
  local finish = host.begin("validate", "quantity", order.quantity)
  if order.quantity < 1 then
    error("an order needs a quantity")
  end
  finish()
end

local function submit(order)
  local finish = host.begin("submit")
  validate(order)
  finish()
end

for _, quantity in ipairs({ 3, 1, 0, 2 }) do
  local finish = host.begin("pcall")
  local ok = pcall(submit, { quantity = quantity })
  finish()
  assert(ok == (quantity > 0))
end
