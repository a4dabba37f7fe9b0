local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local names = require("support.graphs").names
local sg = require("sgengine")

local function assert_fails(text, call)
  assert.matches("registry_spec.lua:%d+: .*" .. text:gsub("%p", "%%%0"), message_of(call))
end

describe("the registry", function()
  before_each(sg.reset)

  describe("checks a node's attributes:", function()
    before_each(
      function()
        sg.op("Scale")
          :add_argument("axis", "int", "", { default = 1 })
          :add_argument("sizes", "shape", "", { required = true })
      end
    )

    it(
      "a sound node has no fault",
      function() assert.same({}, graph("x -> Scale{sizes=(1,2), __note__=a}"):check()) end
    )

    it(
      "a misspelt, an ill-typed and a missing one are found",
      function()
        assert.same({
          "node 'a' (Scale): expected the attribute 'sizes'",
          "node 'a' (Scale): unknown attribute 'axes'; did you mean 'axis'?",
          "node 'a' (Scale): expected axis to be int, got '1.5'",
        }, graph("x -> a=Scale{axis=1.5, axes=2}"):check())
      end
    )

    it(
      "those of built-in operators too",
      function() assert.matches("did you mean 'kernel'", graph("x -> Pooling{kernal=(2,2)}"):check()[1]) end
    )
  end)

  it("reads inputs, states and outputs from a body", function()
    sg.op("Cell"):add_argument("no_bias", "bool", "", { default = false }):add_argument("heads", "int"):set_body(
      function()
        return {
          inputs = { "data", { "bias", when = "no_bias", is = false } },
          aux = { "count" },
          outputs = { counted_by = "heads" },
        }
      end
    )
    local g = sg.Graph.from_string(graph("x -> a=Cell{heads=2, no_bias=True} -> b=Cell{heads=1}"):to_string())
    assert.equal("x a_count b_bias b_count", names(g.inputs))
    assert.same({ true, false }, { g:get_node("a"):input("count").is_aux, g:get_node("b"):input("bias").is_aux })
    assert.equal(2, #g:get_node("a").outputs)
  end)

  it("counts inputs unless the caller has, and again when one is appended", function()
    local g = graph("a=Concat(x, y); b=Concat{num_args=7}(x)")
    assert.equal("3", g:get_node("a"):set_input(3, g.inputs[1]).attrs.num_args)
    assert.equal("7", g:get_node("b").attrs.num_args)
  end)

  it("gives a group's attribute to members that join before and after", function()
    local early = sg.op("Early"):include("mine")
    sg.op_group("mine"):set_attr("cost", 4)
    assert.same({ 4, 4 }, { early:get_attr("cost"), sg.op("Late"):include("mine"):get_attr("cost") })
    assert.same({ "Early", "Late" }, sg.op_group("mine").members)
  end)

  it("lets the highest level win", function()
    local op = sg.op("A"):include("mine"):set_attr("cost", 10)
    sg.op_group("mine"):set_attr("cost", 1)
    assert.equal(10, op:get_attr("cost"))
    sg.op_group("mine"):set_attr("cost", 11, 11)
    assert.equal(11, op:get_attr("cost"))
  end)

  it("refuses a level twice, and changes nothing", function()
    local op = sg.op("A"):set_attr("cost", 1):include("one")
    assert_fails("has 'cost' at level 10 already", function() op:set_attr("cost", 2) end)
    assert_fails("from both A and @one", function() sg.op_group("one"):set_attr("cost", 2, 10) end)
    sg.op_group("two"):set_attr("cost", 3, 10)
    assert_fails("from both A and @two", function() op:include("two") end)
    assert.same({ 1, { "one" } }, { op:get_attr("cost"), op.groups })
  end)

  it("refuses what makes no sense, at the caller's line", function()
    local op = sg.op("A"):set_attr("cost", 1)
    assert_fails("expected a level of 1 or more", function() op:set_attr("size", 1, 0) end)
    assert_fails("to be a number, as it is on other operators", function() sg.op("B"):set_attr("cost", "1") end)
    assert_fails("has no '@' or ':'", function() sg.op("a@b") end)
    assert_fails("means a variable", function() sg.op("null") end)
    assert_fails("a name of the operator relu already", function() op:add_alias("relu") end)
    assert_fails("expected a type such as", function() op:add_argument("n", "integer") end)
    assert_fails("expected its default to be int", function() op:add_argument("n", "int", "", { default = "x" }) end)
    assert_fails("did you mean 'infer_shape'", function()
      op:set_body(function() return { infer_shapes = print } end)
    end)
    assert_fails("use its methods", function() op.description = "" end)
  end)

  it("goes back to the built-in state", function()
    local op = sg.op("A")
    sg.op("relu"):add_alias("rectify"):set_attr("cost", 1)
    sg.reset()
    assert.same({}, { sg.find_op("A"), sg.find_op("rectify"), sg.op("relu"):get_attr("cost") })
    assert_fails("from before sg.reset()", function() op:describe("") end)
  end)

  it("has built-in rules only for operators that exist, and no two at one level", function()
    local attributes = require("sgengine.registry.attributes")
    for _, format in ipairs(require("sgengine.interfaces.formats").all()) do
      for _, built_in in ipairs(format.built_ins()) do
        local owner = built_in.owner
        local is_group = owner:find("^@")
        assert.is_true(is_group and #sg.op_group(owner).members > 0 or sg.find_op(owner).name == owner, owner)
        for _, member in ipairs(is_group and sg.op_group(owner).members or {}) do
          assert.is_nil(attributes.joining_fault(member, owner))
        end
      end
    end
  end)
end)
