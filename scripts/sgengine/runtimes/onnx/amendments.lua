-- The list of the bugs that sgengine makes up for. An *amendment* changes a model only as it is saved, and changes no
-- number. Each has a model in tests/conformance/onnx_runtime/test_amendments.py, whose test fails once the bug is gone.
-- obstacles.lua has the bugs that no amendment can cure.
local declaring = require("sgengine.runtimes.onnx.declaring")
local guards = require("sgengine.runtimes.onnx.guards")
local quantizing_guards = require("sgengine.runtimes.onnx.quantizing_guards")
local true_sizes = require("sgengine.runtimes.onnx.true_sizes")
local types = require("sgengine.runtimes.onnx.types")

---Why a runtime may treat a graph otherwise than the user's file.
---@class sg.onnx.Occasion
---@field simplified boolean?
---@field functions boolean? it has new ones
---@field piece boolean?
---@field original sg.Graph? that a piece is cut out of

---@class sg.onnx.Amendment
---@field name string
---@field bug string
---@field seen_in string the newest version that is known to have it
---@field occasions string[] fields of sg.onnx.Occasion, any of which calls for it
---@field amend fun(graph: sg.Graph, occasion: sg.onnx.Occasion): sg.Graph gives a copy, or else the graph itself

local RUNTIME, STANDARD = "ONNX Runtime 1.32", "ONNX 1.24"
local REWRITTEN, ANY = { "simplified", "piece" }, { "simplified", "functions", "piece" }

-- They are made in this order. The true sizes go by what the file declares, so they come before any of that is dropped.
---@type sg.onnx.Amendment[]
return {
  {
    name = "merged neighbours",
    bug = "The optimizer merges a quantizing node with a new neighbour, which changes numbers.",
    seen_in = RUNTIME,
    occasions = REWRITTEN,
    amend = quantizing_guards.keep_apart,
  },
  {
    name = "rounded output",
    bug = "The optimizer moves a QuantizeLinear before a Transpose, and so rounds an output or what a body reads.",
    seen_in = RUNTIME,
    occasions = REWRITTEN,
    amend = quantizing_guards.keep_unrounded,
  },
  {
    name = "moved dequantizer",
    bug = "The optimizer moves a DequantizeLinear past layout nodes, and then crashes or refuses the model.",
    seen_in = RUNTIME,
    occasions = REWRITTEN,
    amend = quantizing_guards.hold_dequantizers,
  },
  {
    name = "dropped Expand",
    bug = "The optimizer drops an Expand from 1 to 0.",
    seen_in = RUNTIME,
    occasions = REWRITTEN,
    amend = guards.keep_emptying,
  },
  {
    name = "integer reciprocal",
    bug = "The optimizer turns (1 / x) * y into y / x, even for integers.",
    seen_in = RUNTIME,
    occasions = REWRITTEN,
    amend = guards.keep_reciprocals,
  },
  {
    name = "unsorted axes",
    bug = "Before opset 11, inference gives a false rank for a Squeeze whose axes are not sorted.",
    seen_in = STANDARD,
    occasions = ANY,
    amend = declaring.sort_axes,
  },
  {
    name = "untyped call",
    bug = "No type is inferred through a function that holds an operator without a schema.",
    seen_in = STANDARD,
    occasions = { "functions" },
    amend = types.declare_at_calls,
  },
  {
    name = "false size",
    bug = "Inference gives other sizes than the runtime computes, and the optimizer folds them into the model.",
    seen_in = STANDARD,
    occasions = ANY,
    amend = function(graph, occasion) return true_sizes.add(graph, occasion.piece) end,
  },
  {
    name = "false declaration",
    bug = "A body may declare any shape at the top level, but in a function that is checked.",
    seen_in = RUNTIME,
    occasions = { "functions" },
    amend = declaring.drop_false_shapes,
  },
}
