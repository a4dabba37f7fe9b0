-- What a release offers may never break. These lists grow, and never shrink.
local cjson = require("cjson")
local files = require("support.files")
local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local sg = require("sgengine")

local function words(text)
  local list = {}
  for word in text:gmatch("%S+") do
    list[#list + 1] = word
  end
  return list
end

local function assert_has(what, object, names)
  for name in names:gmatch("%S+") do
    assert.is_not_nil(object[name], what .. " lacks " .. name)
  end
end

-- Keys may be added; lists keep their length.
local function assert_holds(expected, actual, place)
  if type(expected) ~= "table" then return assert.equal(expected, actual, place) end
  assert.equal(#expected, #actual, place)
  for key, value in pairs(expected) do
    assert_holds(value, actual[key], place .. "." .. key)
  end
end

local NOTATION = "x:[1,8] -> f=FullyConnected{num_hidden=4, no_bias=True} -> s=sin"
local WEIGHTS = { f_weight = sg.Tensor.new({ 4, 8 }, "float32", 2) }

-- The names of meanings, and their fields.
local WINDOW = "kernel strides dilations pads auto_pad activation channels_last "
local MEANINGS = {
  convolution = WINDOW .. "groups weight bias",
  transposed_convolution = WINDOW .. "groups weight bias output_padding",
  ["max_pool sum_pool lp_pool"] = WINDOW .. "rounds_up",
  average_pool = WINDOW .. "rounds_up counts_padding",
  ["global_max_pool global_average_pool"] = "channels_last",
  matmul = "transpose_a transpose_b",
  quantized_matmul = "transpose_a transpose_b bits block_size bias",
  fully_connected = "weight bias transpose_a transpose_b alpha beta flattens joins_rows activation",
  batch_norm = "epsilon axis scale bias mean variance",
  ["layer_norm rms_norm"] = "epsilon axes scale bias",
  ["skip_layer_norm skip_rms_norm"] = "epsilon axes scale bias skip skip_bias sum",
  instance_norm = "epsilon scale bias",
  group_norm = "epsilon scale bias groups",
  ["softmax log_softmax"] = "axis temperature dtype",
  ["reduce_sum reduce_mean reduce_max reduce_min reduce_product"] = "axes keeps_axes",
  dropout = "drops",
  ["quantize dequantize"] = "scale zero_point axis block_size",
  attention = "heads key_heads past_key past_value present_key present_value last_positions",
  rotary = "cos sin positions is_interleaved",
  mixture_of_experts = "router chosen",
  gelu = "uses_tanh bias",
  swish = "alpha",
  reshape = "sizes new_axes",
  transpose = "order",
  concat = "axis",
  gather = "axis batch_axes",
  quantized_gather = "axis bits block_size",
  split = "axis drops_axis",
  slice = "axes starts ends steps",
  pad = "pads mode",
  expand = "sizes",
  ["add subtract multiply divide power maximum minimum"] = "number is_reversed",
  remainder = "follows_dividend",
  branch = "condition then_body else_body",
  ["identity constant tile one_hot cast loop logical_and logical_or where is_nan cumulative_sum"] = "",
  ["negate abs square sqrt rsqrt reciprocal exp log erf sin cos tanh sigmoid relu clip"] = "",
}

local OPTIONS = {
  coreml = "format caveats static_shapes",
  cut = "inputs outputs",
  default = "op_names",
  ethos_u = "accelerator",
  myProp = "reqFloat reject",
  mySelect = "reqFloat reject",
  npu = "max_weight_bytes max_kernel dtypes min_nodes",
  pipeline = "stages cut_at flops bandwidth link max_memory",
  pointwise = "min_nodes max_nodes broadcast",
}

describe("the released Lua API", function()
  after_each(sg.reset)

  it("has its modules' functions", function()
    assert_has(
      "sgengine",
      sg,
      [[load load_params partition partitioner find_partitioner op find_op op_group require_data qdq_groups
        copy_dequantize reset version]]
    )
    assert_has("sg.patterns", sg.patterns, "layer_norm rms_norm gelu silu rotary attention")
    assert_has("sgengine.busted", require("sgengine.busted"), "graph why_not")
    assert_has("sg.Graph", sg.Graph, "new from_string from_json")
    assert_has("sg.Tensor", sg.Tensor, "new")
    assert_has("assert", assert, "partitioned refused same_graph matched")
    assert_has(
      "sgengine.testing",
      require("sgengine.testing"),
      "build_subgraph_by_op_names set_op_names remove_op_names set_op_names_v2 remove_op_names_v2 get_env set_env"
    )
  end)

  it("has its objects' members", function()
    local g = graph(NOTATION):set_params(WEIGHTS)
    local result = sg.partition(g, { patterns = { { { "FullyConnected", as = "layer" } } } })
    assert_has(
      "a graph",
      g,
      [[format nodes inputs outputs attrs get_attr size get_node topological_sort dfs copy inline check print to_string
        to_json save add_node add_input add_param alloc_arg alloc_aux unused_name replace remove_node set_outputs
        set_params copy_node declare_assumed match rewrite set_attr has_control_deps traits add_constant
        set_scale entries]]
    )
    assert_has(
      "a node",
      g:get_node("f"),
      [[name op kind is_removed is_variable attrs inputs outputs bodies is input param set_attr set_input set_body
        metadata flops meaning meaning_name restate keep_apart]]
    )
    assert_has(
      "a value",
      g:get_node("f"):input("weight"),
      "name node index consumers consumer_count is_output is_aux shape dtype bytes is_constant tensor evaluate certain_shape"
      .. " rename"
    )
    assert_has("a subgraph", result.subgraphs[1],
      "id name strategy nodes inputs outputs cost match kernels to_graph to_model")
    assert_has("a result", result, "graph subgraphs warnings explain report")
    assert_has("a tensor", WEIGHTS.f_weight, "shape dtype to reshape sqrt to_table to_bytes")
    assert_has(
      "a partitioner",
      sg.partitioner("pinned"),
      [[name add_strategy add_pass set_supported_ops set_create_selector set_review_subgraph get_supported_ops
        get_create_selector get_review_subgraph strategies op_names supported_map selector_map review_map attrs_map
        passes pass_map add_placement add_pipeline]]
    )
    assert_has(
      "an operator",
      sg.op("Pinned"):describe("-"):set_return_type("-"):set_key_var_num_args("n"):set_body(function() return {} end),
      [[add_argument add_arguments add_alias include set_attr get_attr check_name name description arguments body
        return_type key_var_num_args aliases groups set_meaning]]
    )
    assert_has("a group", sg.op_group("elementwise"), "group_name members set_attr get_attr")
  end)

  it("has the members that only some graphs fill", function()
    local plain = sg.load("tests/released/plain.json")
    assert_has("a quantization", plain.inputs[2].quantization, "scales zero_points axis block_size")
    assert_has("a body's input", plain:get_node("if").bodies[1].inputs[1], "outer")
    assert_has("a shape", graph("x:[n] -> Shape", { format = "onnx" }).outputs[1], "elements")
    assert.equal("decode", graph("entry prefill; x -> f; entry decode; y -> g", { format = "plain" }):get_node("g")
      .entry)
    local decoder = sg.load("tests/models/decoders/genai.onnx")
    assert_has("a node", decoder.nodes[#decoder.nodes * 3 // 4], "block")
    assert_has("ONNX's traits", sg.Graph.new({ opset = 10 }).traits,
      "holds_weights has_constant_nodes keeps_output_names fixes_types checks_constant_indices")
    assert_has("TFLite's traits", sg.Graph.new({ format = "tflite" }).traits, "declares_quantization")
  end)

  it("has its meanings, with their groups and fields", function()
    local fields_of = require("sgengine.meanings").fields_of
    for names, fields in pairs(MEANINGS) do
      for _, name in ipairs(words(names)) do
        assert.is_not_nil(sg.op_group(name).members[1], name)
        assert_has(name, assert(fields_of(name), name), fields)
      end
    end
  end)

  it("takes every field of a pipeline", function()
    local board = sg.partitioner("pinned"):add_pipeline("stage", {
      stages = 2,
      cut_at = "nodes",
      flops = 1e9,
      bandwidth = 1e9,
      link = 1e9,
      max_memory = 1e9,
      supported_ops = { "FullyConnected" },
      kernels = {},
      keep_together = function() return {} end,
      op = "Fused",
      review_subgraph = function() return true end,
      compile = function() return false end,
      expose = function() return {} end,
      dedup_inputs = false,
      share_functions = false,
      attrs = {},
    })
    assert.partitioned({ { "f" } }, sg.partition(graph(NOTATION):set_params(WEIGHTS), board))
  end)

  it("takes every field of a strategy", function()
    local result = sg.partition(graph(NOTATION), {
      supported_ops = { "FullyConnected" },
      review_subgraph = function() return true end,
      op = "Fused",
      dedup_inputs = false,
      grouping = "fewest",
      keep_together = function() return {} end,
      trim = { "sin" },
      cost_of = function() return 1 end,
      min_cost = 1,
      max_cost = 9,
      max_weight_bytes = 1000,
      max_count = 1,
      recurse = false,
      attrs = {},
      kernels = {},
      share_functions = false,
      expose = function() return {} end,
      compile = function() return false end,
    })
    assert.partitioned({ { "f" } }, result)
  end)

  it("has its groups and shipped partitioners", function()
    local groups = [[activation broadcast commutative control_flow convolution dynamic_shape elementwise no_gradient
      normalization pooling random reduction reshape shape may_vary quantizing view in_place]]
    for name in groups:gmatch("%S+") do
      assert.is_not_nil(sg.op_group(name).members[1], name)
    end
    local shipped = [[mkldnn pointwise npu default fold_batchnorm copy_dequantize myProp mySelect addInputPass simplify
      pipeline coreml cut trim_cache ethos_u]]
    for name in shipped:gmatch("%S+") do
      assert.equal(name, sg.find_partitioner(name).name)
    end
  end)

  it("has the options of its shipped partitioners", function()
    for name, options in pairs(OPTIONS) do
      for _, option in ipairs(words(options)) do
        -- No option takes a function, and an unknown one gets another message.
        local fault = message_of(sg.partition, graph(NOTATION), name, { options = { [option] = print } })
        assert.matches(("option '%s': expected"):format(option), fault, 1, true)
      end
    end
  end)
end)

describe("a released file", function()
  local function subgraphs_in(model)
    local found = {}
    for _, node in ipairs(model.nodes) do
      if node.op == "sgengine:Subgraph" then found[node.name] = #node.bodies[1].nodes - #node.bodies[1].inputs end
    end
    return found
  end

  it("of TFLite has its subgraph", function()
    assert.same({ ethos_u_0 = 11 }, subgraphs_in(sg.load("tests/released/result.tflite")))
  end)

  it("of a plain graph has its subgraphs, also in a body", function()
    local model = sg.load("tests/released/plain-result.json")
    assert.same({ { default_0 = 2 }, { default_1 = 1 } },
      { subgraphs_in(model), subgraphs_in(model:get_node("if").bodies[1]) })
    assert.equal(files.read("tests/released/plain.json"), model:inline():to_string())
  end)

  describe("of findings", function()
    local settings, all = { probed = "tests/released/findings.json" }, function() return true end

    it("leaves out its nodes, and knows its model by the digest", function()
      local result = sg.partition(sg.load("tests/released/model.onnx"), { supported_ops = all }, settings)
      assert.same({ "ValueError: no kernel for Erf", "wrong numbers: 4 of 4 elements differ" },
        { result:report().nodes[2].refusals[1].detail, result:report().nodes[4].refusals[1].detail })
    end)

    it("gives a placement the device's times", function()
      finally(sg.reset)
      local device = { name = "npu", supported_ops = all }
      local board = sg.partitioner("board"):add_placement("place", { host = { flops = 1 }, devices = { device } })
      local model = sg.load("tests/released/model.onnx", { dims = { n = 2 } })
      assert.matches("of strategy 'npu'", sg.partition(model, board, settings):explain("p"))
    end)
  end)
end)

describe("the released", function()
  local folder
  before_each(function() folder = files.folder() end)
  after_each(function() folder:remove() end)

  it("C functions are in the header and the library", function()
    local names = [[
      engine_new engine_free engine_add_op engine_add_to_group engine_add_partitioner graph_load graph_free
      graph_save graph_size node_name node_op node_attr node_producer node_subgraph call_set_reason call_set_id
      call_set_attr partitioner_add_strategy partitioner_set_op_list partitioner_set_supported_ops
      partitioner_set_selector partitioner_set_review_subgraph partition result_graph result_save_report result_free
      build_subgraph_by_op_names set_op_names remove_op_names set_op_names_v2 remove_op_names_v2
      graph_from_bytes graph_to_bytes bytes_free result_subgraph_of lua_new lua_free lua_set_option lua_add_pass
      partitioner_set_form lua_set_form
      lua_set_dim lua_set_input lua_clear lua_run lua_graph lua_report lua_warning lua_new_weight]]
    local header = files.read("engine/sgengine.h") .. files.read("engine/sgengine_lua.h")
    local symbols = folder:shell('nm "${SGENGINE%/*}"/lib/libsgengine*.a').out
    for name in names:gmatch("%S+") do
      assert.truthy(header:find("sg_" .. name .. "(", 1, true), name)
      assert.truthy(symbols:find(" T sg_" .. name .. "\n", 1, true), name)
    end
  end)

  it("verbs have their flags", function()
    local ops = " --ops --restricted --time-limit --memory-limit"
    local model = " --params --shape --dtype --dim --shapes" .. ops
    local strategy = " -O --option --backend --form --pass --probed --value" .. model
    local running = " --inputs --seed --params --shape --dim --dtype --value --timeout"
    local device = " --runner --provider --provider-option --provider-library"
    local verbs = {
      run = "-o --output --params-out --report --split --host --shared-weights --variant -q --quiet -v --verbose" ..
        strategy,
      explain = "--json" .. strategy,
      draw = "-o --output --overview --detail --only --hide" .. strategy,
      survey = "--json --baseline -O --option --backend --form --pass --probed --value --shape --dtype --dim" .. ops,
      verify = "--result-params --variant --tolerance --optimize --trials --json" .. running .. device,
      record = "-o --output --shapes" .. running,
      probe = "-o --output --trials --tolerance --time --reproducers" .. running .. device .. strategy,
      measure = "--result-params --variant --json" .. running .. device,
      inline = "-o --output" .. ops,
      check = model,
      info = model,
      ops = ops,
      new = "--help",
    }
    for verb, flags in pairs(verbs) do
      local listed = {}
      for word in folder:shell("sgengine " .. verb .. " --help").out:gmatch("[%w-]+") do
        listed[word] = true
      end
      assert_has(verb, listed, flags)
    end
  end)

  it("report, manifest and explanation keep their form", function()
    graph(NOTATION):set_params(WEIGHTS):save(folder.path .. "/g.json", { params = folder.path .. "/g.params" })
    folder:write("s.lua", 'return { supported_ops = { "FullyConnected" } }')
    folder:shell("sgengine run s.lua g.json --params g.params --report report.json --split .")
    local written = {
      report = folder:read("report.json"),
      manifest = folder:read("manifest.json"),
      overview = folder:shell("sgengine explain s.lua g.json --json").out,
      node = folder:shell("sgengine explain s.lua g.json s --json").out,
    }
    for kind, expected in pairs(cjson.decode(files.read("tests/released/format-1.json"))) do
      assert_holds(expected, cjson.decode(written[kind]), kind)
    end
  end)
end)
