-- Every pair of fields and flags works, or gives an error that names both.
local files = require("support.files")
local sg = require("sgengine")

local OPS = 'supported_ops = { "@matmul", "@add", "@multiply", "@transpose" }'
local DEVICE = '{ name = "d", flops = 9, ' .. OPS .. ", %s }"

-- Each is a field, a flag, or a kind of step with the text around its fields.
local CHOICES = {
  { "op", field = 'op = "acme:Kernel"' },
  { "kernels", field = "kernels = { Gelu = sg.patterns.gelu }" },
  { "share_functions", field = "share_functions = true" },
  { "review_subgraph", field = "review_subgraph = function() return true, { note = 1 } end" },
  { "compile", field = 'compile = function(subgraph) return "acme:Blob", {}, (select(2, subgraph:to_model())) end' },
  { "expose", field = "expose = function(graph) return graph.nodes[#graph.nodes - 1].outputs end" },
  { "dedup_inputs", field = "dedup_inputs = false" },
  { "grouping", field = 'grouping = "fewest"' },
  { "keep_together", field = "keep_together = sg.qdq_groups" },
  { "trim", field = 'trim = { "@transpose" }' },
  { "max_cost", field = "max_cost = 6" },
  { "max_weight_bytes", field = "max_weight_bytes = 30000" },
  { "max_count", field = "max_count = 2" },
  { "recurse", field = "recurse = false" },
  { "patterns", step = 'add_strategy("s", { patterns = { sg.patterns.gelu }, %s })' },
  { "create_selector", step = 'add_strategy("s", { create_selector = function() return { select = tostring } end, %s })' },
  { "placement", step = 'add_placement("s", { host = { flops = 1 }, devices = { ' .. DEVICE .. " } })" },
  { "pipeline", step = 'add_pipeline("s", { stages = 2, flops = 1, %s })' },
  { "--form labels", flag = "--form labels" },
  { "--split", flag = "--split pieces" },
  { "--host", flag = "--split pieces --host" },
  { "--pass", flag = "--pass simplify" },
  { "--report", flag = "--report report.json" },
  { "--restricted", flag = "--restricted" },
}

local function outcome_of(folder, first, second, model)
  local step = first.step or second.step or 'add_strategy("s", { ' .. OPS .. ", %s })"
  local fields = (first.field and first.field .. ", " or "") .. (second.field or "")
  folder:write("s.lua", 'local sg = require("sgengine") return sg.partitioner("b"):' .. step:format(fields))
  local flags = (first.flag or "") .. " " .. (second.flag or "")
  model = model or "vit.onnx --dim batch=1 -o o.onnx"
  return folder:shell(("sgengine run -q s.lua %s/tests/models/%s %s"):format(files.root, model, flags))
end

describe("the pairs with", function()
  local folder
  before_each(function() folder = files.folder() end)
  after_each(function() folder:remove() end)

  for position = 1, #CHOICES - 1 do
    local first = CHOICES[position]
    it(first[1] .. " work, or name both", function()
      for _, second in ipairs({ table.unpack(CHOICES, position + 1) }) do
        local outcome = not (first.step and second.step) and outcome_of(folder, first, second)
        if outcome and outcome.status == 0 then
          assert.same({}, sg.load(folder.path .. "/o.onnx"):check(), second[1])
        elseif outcome then
          assert.matches(first[1], outcome.err, 1, true)
          assert.matches(second[1], outcome.err, 1, true)
        end
      end
    end)

    it(first[1] .. " work on a plain graph, or name both or the format", function()
      for _, second in ipairs({ table.unpack(CHOICES, position + 1) }) do
        local model = "plain/llama.json --shape x=2,7 -o o.json"
        local is_worth_it = not (second.field or first.step and second.step) -- Two fields meet in no format's code.
        local outcome = is_worth_it and outcome_of(folder, first, second, model)
        if outcome and outcome.status == 0 then
          assert.same({}, sg.load(folder.path .. "/o.json"):check(), second[1])
        elseif outcome and not outcome.err:find("a plain [fg]") then
          assert.matches(first[1], outcome.err, 1, true)
          assert.matches(second[1], outcome.err, 1, true)
        end
      end
    end)
  end
end)
