-- The kit for testing strategies with busted: a notation for graphs, and three assertions, which
-- requiring it registers. docs/testing.md describes them.
local compare = require("sgengine.kit.compare")
local luassert = require("luassert")

---@param name string
---@param find_fault fun(expected: any, actual: any): string?
---@param negated string what is wrong if there is no fault, under assert.is_not
local function register(name, find_fault, negated)
  luassert:register("assertion", name, function(state, arguments)
    local fault = find_fault(arguments[1], arguments[2])
    local own_words = type(arguments[3]) == "string" and arguments[3] .. "\n" or ""
    state.failure_message = own_words .. (fault or negated)
    return fault == nil
  end)
end

register("partitioned", compare.subgraphs, "Expected other subgraphs than these.")
register("refused", compare.refusal, "Expected the node not to be refused so.")
register("same_graph", compare.graphs, "Expected the graphs to differ.")

return { graph = require("sgengine.kit.notation") }
