-- A little of what Lua programs do: calls, tables, strings, patterns, sorting and garbage.
-- usage: lua pgo.lua SEED SIZE
local seed, size = tonumber(arg[1]), tonumber(arg[2])
math.randomseed(seed)

local function random_word()
	local letters = {}
	for i = 1, math.random(2, 6) do
		letters[i] = string.char(math.random(97, 104))
	end
	return table.concat(letters)
end

local function count_words()
	local words, counts, distinct = {}, {}, {}
	for i = 1, size do
		words[i] = random_word()
	end
	for word in table.concat(words, " "):gsub("ab+", string.upper):gmatch("%a+") do
		if not counts[word] then
			distinct[#distinct + 1] = word
		end
		counts[word] = (counts[word] or 0) + 1
	end
	table.sort(distinct, function(a, b)
		return counts[a] > counts[b] or counts[a] == counts[b] and a < b
	end)
	return string.format("%s %d", distinct[1], #distinct)
end

local Node = {}
Node.__index = Node

local function insert(node, key)
	if not node then
		return setmetatable({ key = key }, Node)
	end
	local side = key < node.key and "left" or "right"
	node[side] = insert(node[side], key)
	return node
end

function Node:height()
	return 1 + math.max(self.left and self.left:height() or 0, self.right and self.right:height() or 0)
end

local function grow_tree()
	local root
	for _ = 1, size do
		root = insert(root, math.random())
	end
	return root:height()
end

local function compile_sums()
	local total = 0
	for i = 1, size // 10 do
		total = total + load(("local x = ... return x * %d + #%q"):format(i, random_word()))(i)
	end
	return total
end

print(count_words(), grow_tree(), compile_sums())
