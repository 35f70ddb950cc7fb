-- Binary trees and short strings: lua trees.lua DEPTH ROUNDS
local function make(depth)
  if depth == 0 then return {} end
  return {make(depth - 1), make(depth - 1)}
end

local function count(tree)
  if tree[1] then return 1 + count(tree[1]) + count(tree[2]) end
  return 1
end

local depth = tonumber(arg[1])
for _ = 1, tonumber(arg[2]) do
  local keep, total = make(depth), 0
  for d = 4, depth, 4 do
    for _ = 1, 1 << (depth - d + 3) do total = total + count(make(d)) end
  end

  local words = {}
  for i = 1, (1 << depth) * 8 do
    local word = ("k%d"):format(i * 7919 % 20011):upper()
    words[word] = (words[word] or 0) + 1
  end
  print(total, count(keep))
end
