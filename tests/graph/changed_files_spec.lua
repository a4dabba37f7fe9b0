-- Another program changes a file after sg.load. A mistake here ends busted with SIGBUS.
local files = require("support.files")
local onnx = require("support.onnx")
local sg = require("sgengine")

local function elements(count, number) return ("<f"):pack(number):rep(count) end

-- Each writes the file "weights", in which all elements of w have that number, and loads a graph.
local MODELS = {
  ["an ONNX file"] = function(folder, count, number, name)
    local weight = onnx.tensor("w", count, onnx.bytes(9, elements(count, number)))
    local path = folder:write(name, onnx.simple({ "y = acme:Any x w" }, "y", { weight }))
    return function() return sg.load(path) end
  end,
  ["external data"] = function(folder, count, number, name)
    folder:write(name, elements(count, number))
    local weight = onnx.tensor("w", count, onnx.external("weights"))
    local path = folder:write(name .. ".onnx", onnx.simple({ "y = acme:Any x w" }, "y", { weight }))
    return function() return sg.load(path) end
  end,
  ["a .params file"] = function(folder, count, number, name)
    local graph, path = require("sgengine.busted").graph("w -> y=sin"), folder.path .. "/" .. name
    graph:set_params({ w = sg.Tensor.new({ count }, "float32", number) }):save(path .. ".json", { params = path })
    return function() return sg.load(path .. ".json", { params = path }) end
  end,
}

local HARMFUL = {
  ["cat other > weights"] = "changed",
  ["touch -r weights other; cp -p other weights"] = "changed",
  ["truncate -s 0 weights"] = "cut short",
  ["mv weights moved; truncate -s 3 moved"] = "cut short",
}

local HARMLESS = { "mv other weights", "rm weights", "mv weights moved", "chmod 400 weights" }

for kind, write in pairs(MODELS) do
  for _, count in ipairs({ 2, 500, 100000 }) do
    describe(("%s with %d elements"):format(kind, count), function()
      local folder, graph, held
      after_each(function() folder:remove() end)
      before_each(function()
        collectgarbage()
        folder = files.folder()
        write(folder, count, 2, "other")
        graph = write(folder, count, 1, "weights")()
        held = graph:get_node("w").outputs[1].tensor
      end)

      local function save()
        local out = folder.path .. "/out/m"
        local params = graph.format == "mxnet" and out .. ".params" or nil
        folder:shell("mkdir out")
        graph:save(out, { params = params })
        return sg.load(out, { params = params })
      end

      for command, words in pairs(HARMFUL) do
        it("gives errors after " .. command, function()
          folder:shell(command)
          local message = "weights: the file was " .. words
          assert.error_matches(save, message)
          assert.equal("", folder:shell("ls -A out").out)
          for _, read in ipairs({ held.to_bytes, held.to_table, held.sqrt, function(it) return it * 2 end }) do
            assert.error_matches(function() read(held) end, message)
          end
          if graph.format == "onnx" then assert.error_matches(function() graph:to_string() end, message) end
          local ok, last = pcall(function() return held[count] end)
          assert.is_true(last == 1 or not ok and last:find(message) ~= nil)
          assert.same({ count }, held.shape)
          assert.equal("y", graph.outputs[1].node.name)
          local has_shape, shape = pcall(function() return graph:get_node("w").outputs[1].shape end)
          assert.is_true(has_shape and shape[1] == count or shape:find(message) ~= nil)
        end)
      end

      for _, command in ipairs(HARMLESS) do
        it("has its own weights after " .. command, function()
          folder:shell(command)
          assert.equal(1, held[count])
          assert.equal(elements(count, 1), save():get_node("w").outputs[1].tensor:to_bytes())
        end)
      end
    end)
  end
end
