-- The kit for testing strategies with busted: a notation for graphs, a question about patterns, and assertions, which
-- requiring it registers. docs/testing.md describes them.
local compare = require("sgengine.kit.compare")
local luassert = require("luassert")
local matches = require("sgengine.kit.matches")

---@param name string
---@param find_fault fun(...: any): string?
---@param negated string what is wrong if there is no fault, under assert.is_not
---@param count integer? of its arguments, after which the user's own words may come; 2 by default
local function register(name, find_fault, negated, count)
  count = count or 2
  luassert:register("assertion", name, function(state, arguments)
    local fault = find_fault(table.unpack(arguments, 1, count))
    local own_words = type(arguments[count + 1]) == "string" and arguments[count + 1] .. "\n" or ""
    state.failure_message = own_words .. (fault or negated)
    return fault == nil
  end)
end

register("partitioned", compare.subgraphs, "Expected other subgraphs than these.")
register("refused", compare.refusal, "Expected the node not to be refused so.")
register("same_graph", compare.graphs, "Expected the graphs to differ.")
register("matched", matches.fault, "Expected other matches than these.", 3)

return { graph = require("sgengine.kit.notation"), why_not = matches.why_not }
