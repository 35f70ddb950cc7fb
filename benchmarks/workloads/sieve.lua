-- A sieve over one large table, then recursion: lua sieve.lua LIMIT
local limit = tonumber(arg[1])
local is_prime = {}
for i = 1, limit do is_prime[i] = true end
for _ = 1, 4 do
  for i = 2, limit do
    if is_prime[i] then
      for multiple = i * 2, limit, i do is_prime[multiple] = false end
    end
  end
end

local function fibonacci(k)
  if k < 2 then return k end
  return fibonacci(k - 1) + fibonacci(k - 2)
end
print(fibonacci(32))
