local graph = require("sgengine.busted").graph
local sg = require("sgengine")

local function count_blocks(model)
  local count = 0
  for _, node in ipairs(model.nodes) do
    count = math.max(count, (node.block or -1) + 1)
  end
  return count
end

local function blocks_of(model, names)
  local found = {}
  for name in names:gmatch("%S+") do
    found[#found + 1] = model:get_node(name).block or "-"
  end
  return table.concat(found, " ")
end

-- In a layer's text, # is its number and $ is the layer before.
local function stack(start, layers, finish)
  local lines = { start }
  for number, layer in ipairs(layers) do
    lines[#lines + 1] = layer:gsub("#", number):gsub("%$", "h" .. number - 1)
  end
  return graph(table.concat(lines, "; ") .. "; " .. finish, { format = "onnx" })
end

local START = "ids:int64[4]; table:[9,8]=1; h0=Gather(table, ids)"
local ATTENTION = "w#:[8,8]=1; q#=MatMul($, w#); s#=Softmax(q#); a#=Add(s#, $)"
local MLP = "; u#:[8,8]=1; m#=MatMul(a#, u#); r#=Relu(m#); d#=MatMul(r#, u#); h#=Add(d#, a#)"
local LAYER = ATTENTION .. MLP

describe("node.block", function()
  for path, count in pairs({
    ["decoders/llama"] = 4, ["decoders/llama-half"] = 4, ["decoders/llama-int4"] = 4, ["decoders/gpt-oss"] = 4,
    ["decoders/cohere"] = 4, ["decoders/qwen3-moe"] = 4, ["decoders/genai"] = 4, vit = 2, ["vit-legacy"] = 2, bert = 2,
    ["gpt2-legacy"] = 2, ["llama-opset23"] = 2, whisper = 2,
  }) do
    it(("finds the %d layers of %s, before and after simplify"):format(count, path), function()
      local model = sg.load(("tests/models/%s.onnx"):format(path))
      assert.same({ count, count }, { count_blocks(model), count_blocks(sg.partition(model, "simplify").graph) })
    end)
  end

  it("gives each node of a fused file the layer that its name tells", function()
    for _, node in ipairs(sg.load("tests/models/decoders/genai.onnx").nodes) do
      local layer = tonumber(node.name:match("layers%.(%d+)") or node.name:match("^past_key_values%.(%d+)"))
      assert.equal(layer and layer < 4 and layer or nil, node.block, node.name)
    end
  end)

  it("takes an attention and its MLP as one, with their weights, and leaves out the embedding and the head", function()
    local model = stack(START, { LAYER, LAYER, LAYER }, "v:[8,9]=1; head=MatMul(h3, v)")
    assert.equal("- - 0 0 0 1 1 2 2 -", blocks_of(model, "table h0 w1 q1 h1 q2 u2 q3 h3 head"))
  end)

  it("takes each layer for a block where two kinds of MLP take turns", function()
    local other = LAYER:gsub("r#=Relu%(m#%)", "e#=MatMul(m#, u#); r#=Relu(e#)")
    assert.equal("0 1 2 3", blocks_of(stack(START, { LAYER, other, LAYER, other }, "Relu(h4)"), "h1 h2 h3 h4"))
  end)

  it("takes a first layer with an MLP of its own, unless that is far heavier than a block", function()
    local function with_products(count)
      local row = "; u#:[8,8]=1; a# -> " .. ("Gemm(u#) -> "):rep(count) .. "h#=Add(a#)"
      return count_blocks(stack(START, { ATTENTION .. row, LAYER, LAYER, LAYER }, "y=Relu(h4)"))
    end
    assert.same({ 4, 3 }, { with_products(4), with_products(5) })
  end)

  it("finds none in one layer, or in a row of light operators", function()
    assert.equal(0, count_blocks(stack(START, { LAYER }, "Relu(h1)")))
    assert.equal(0, count_blocks(graph("x -> relu -> relu -> relu -> relu")))
  end)

  it("gives a normalization after the residual to its layer, but one that only the last has to the head", function()
    local normed = LAYER:gsub("h#=Add%(d#, a#%)", "n#=Add(d#, a#); h#=Tanh(n#)")
    assert.equal("0 1 -", blocks_of(stack(START, { normed, normed }, "last=Tanh(h2)"), "h1 h2 last"))
    assert.equal("1 -", blocks_of(stack(START, { LAYER, LAYER }, "last=Tanh(h2)"), "h2 last"))
  end)

  it("leaves out a mask that all layers read, even one that is made of the tokens", function()
    local masked = LAYER:gsub("Softmax%(q#%)", "Softmax(k#)"):gsub("s#=", "own#=Neg(mask); k#=Add(q#, own#); %0")
    local start = START .. "; mask=Cast{to=1}(ids)"
    assert.equal("- 0 1 2", blocks_of(stack(start, { masked, masked, masked }, "Relu(h3)"), "mask own1 own2 own3"))
  end)

  it("leaves out a residual head that is unlike the layers", function()
    local head = "c:[8,8]=1; g=Gemm(h2, c); t=Erf(g); out=Add(t, h2)"
    assert.equal("0 1 1 -", blocks_of(stack(START, { LAYER, LAYER }, head), "h1 q2 h2 out"))
  end)

  it("works in MXNet, without weights or shapes", function()
    local block = "c#=Convolution{kernel=(1,1), num_filter=2}($); s#=elemwise_add(c#, $); h#=relu(s#); "
    local text = block:gsub("#", 1):gsub("%$", "x") .. block:gsub("#", 2):gsub("%$", "h1") .. "f=Flatten(h2)"
    assert.equal("0 0 1 1 -", blocks_of(graph("x; " .. text), "c1 h1 c2 h2 f"))
  end)

  it("holds while a pass edits, and is nil for the nodes that it adds", function()
    local model = stack(START, { LAYER, LAYER }, "Relu(h2)")
    model:replace(model:get_node("r1"), model:add_node("first", "Relu", { model:get_node("m1") }))
    model:remove_node(model:get_node("r1"))
    assert.equal("0 1", blocks_of(model, "first r2"))
    model:replace(model:get_node("r2"), model:add_node("second", "Relu", { model:get_node("m2") }))
    assert.equal("1 -", blocks_of(model, "h2 second"))
  end)
end)
