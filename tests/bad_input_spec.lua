local files = require("support.files")
local graph = require("sgengine.busted").graph
local onnx = require("support.onnx")
local sg = require("sgengine")

local VARIABLE = '{"op":"null","name":"x","inputs":[]}'

local function symbol(nodes, head) return ('{"nodes":[%s],"heads":[[%d,0]]}'):format(nodes, head or 0) end

local function nested(depth, as_text)
  local text = symbol(VARIABLE)
  for _ = 1, depth do
    local body = as_text and ('"op":"_CachedOp","attrs":{"subgraph":%q}'):format(text)
      or ('"op":"F","subgraphs":[%s]'):format(text)
    text = symbol(VARIABLE .. ',{"name":"f","inputs":[[0,0]],' .. body .. "}", 1)
  end
  return text
end

describe("the command", function()
  local folder
  before_each(function()
    folder = files.folder()
    folder:write("s.lua", "return { supported_ops = { 'relu' } }")
  end)
  after_each(function() folder:remove() end)

  describe("refuses in 1 GB, with the file and the cause,", function()
    local function assert_refused(file, cause, command)
      local run = folder:shell((files.is_sanitized and "" or "ulimit -v 1000000; ") .. command .. " -o out")
      assert.matches("^sgengine: " .. file, run.err)
      assert.matches(cause, run.err, 1, true)
      assert.same({ 1 }, { run.status, folder:read("out") })
    end

    local split = ',{"op":"SliceChannel","name":"s","attrs":{"num_outputs":"%d"},"inputs":[[%d,0]]}'
    for _, case in ipairs({
      { "an empty file", "" },
      { "the text ends here", symbol(VARIABLE):sub(1, 20) },
      { "a web page", "\n<!DOCTYPE html><html>" },
      { "a Git LFS pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n" },
      { "UTF-16 text", "\255\254{\0" },
      { 'the key "nodes" is missing', '{"name": "package"}' },
      { "which is an object, got a list", "[1, 2]" },
      { "without cycles", symbol('{"op":"relu","name":"r","inputs":[[0,0]]}') },
      { "a node id below 1", symbol(VARIABLE, 7) },
      { "at most 1000000 outputs", symbol(VARIABLE .. split:format(2e9, 0), 1) },
      {
        "far more outputs",
        symbol(VARIABLE .. split:format(1e6, 0) .. split:format(1e6, 1) .. split:format(1e6, 2), 3),
      },
      { "bodies nested at most 32 deep", nested(33) },
      { "texts nested at most 8 deep", nested(9, true) },
      { "JSON nested at most 256 deep", '{"a":' .. ("["):rep(1e6) },
      { "cut short or broken", "\8\8\58\255\255\255\255\7" },
      { "expected 4000000000000 bytes", onnx.simple({ "y = Add x w" }, "y", { onnx.tensor("w", 10 ^ 12, "") }) },
    }) do
      it(case[1], function()
        folder:write("model", case[2])
        assert_refused("model", case[1], "sgengine run s.lua model")
      end)
    end

    it("a web page in place of an ONNX model, or of weights", function()
      folder:write("m.onnx", "<html></html>")
      assert_refused("m.onnx", "a web page", "sgengine run s.lua m.onnx")
      folder:write("g.json", symbol(VARIABLE))
      assert_refused("m.onnx", "weights, got a web page", "sgengine run s.lua g.json --params m.onnx")
    end)

    it("weights that claim more than they hold", function()
      folder:write("g.json", symbol(VARIABLE))
      folder:write("w", string.pack("<i8i8i8I4i4i4i8i4i4i4", 0x112, 0, 1, 0xF993FAC9, 0, 1, 2 ^ 40, 1, 0, 0))
      assert_refused("w", "array", "sgengine run s.lua g.json --params w")
    end)

    it("the two arguments swapped", function()
      folder:write("g.json", symbol(VARIABLE))
      assert_refused("g.json", "the strategy comes first", "sgengine run g.json s.lua")
      assert_refused("s.lua", "the graph comes after the strategy", "sgengine inline s.lua")
    end)

    it("too many nodes", function()
      folder:write("g.json", graph("x" .. (" -> relu"):rep(100)):to_string())
      folder:write("m.onnx", graph("x" .. (" -> Relu"):rep(101), { opset = 17 }):to_string())
      assert_refused("g.json", "at most 100 nodes", '"$SGENGINE-small" run s.lua g.json')
      assert_refused("m.onnx", "at most 100 nodes", '"$SGENGINE-small" run s.lua m.onnx')
    end)
  end)

  it("reads files as editors save them, under names in any script", function()
    local text = graph("вход -> 层=relu -> sin"):to_string()
    folder:write("g.json", text)
    folder:write("模型 1/é.json", "\239\187\191" .. text:gsub("\n", "\r\n"))
    folder:write("模型 1/é.lua", "\239\187\191-- é\r\nreturn {\r\n supported_ops = { 'relu' } }\r\n")
    local expected = folder:shell("sgengine run s.lua g.json --shape вход=1,3")
    assert.same(expected, folder:shell("sgengine run '模型 1/é.lua' '模型 1/é.json' --shape 'вход=(1, 3)'"))
    assert.matches("层", expected.out)
  end)

  it("adds to a log that an output names by its descriptor", function()
    folder:write("g.json", graph("x -> relu"):to_string())
    for path, descriptor in pairs({ ["/dev/stdout"] = 1, ["/dev/stderr"] = 2, ["/dev/fd/7"] = 7 }) do
      folder:write("log", "earlier\n")
      folder:shell(("sgengine run -q s.lua g.json -o /dev/null --report %s %d>>log"):format(path, descriptor))
      assert.matches('^earlier\n{%s*"format": 1', folder:read("log"))
    end
  end)

  it("writes over no input but the graph and the weights", function()
    graph("x -> relu"):save(folder.path .. "/g.json", { params = folder.path .. "/g.params" })
    local inputs = {
      ["main.lua"] = "return require('part')", ["part.lua"] = folder:read("s.lua"), ["ops.lua"] = "", shapes = "{}",
    }
    for name, text in pairs(inputs) do
      folder:write(name, text)
    end
    for name, text in pairs(inputs) do
      for _, flag in ipairs({ "-o", "-o out --report", "-o out --params-out" }) do
        local run =
          folder:shell(("sgengine run main.lua g.json --ops ops.lua --shapes shapes %s ./%s"):format(flag, name))
        assert.matches("would", run.err)
        assert.equal(text, folder:read(name))
      end
    end
  end)

  describe("keeps the old graph and weights", function()
    local IN_PLACE = "sgengine run s.lua g.json --params g.params -o g.json --params-out g.params"
    local before

    before_each(function()
      local g = graph("x -> relu -> elemwise_add(w)"):set_params({ w = sg.Tensor.new({ 50000 }) })
      g:save(folder.path .. "/g.json", { params = folder.path .. "/g.params" })
      before = folder:shell("cksum g.*").out
    end)

    local function assert_kept()
      assert.same({ before, "g.json g.params s.lua" }, { folder:shell("cksum g.*").out, folder:list() })
    end

    it("if there is room for the graph alone", function()
      assert.matches("g.params: cannot write", folder:shell("ulimit -f 20; " .. IN_PLACE).err)
      assert_kept()
    end)

    it("if the report meets a full disk or a closed pipe", function()
      assert.matches("No space left", folder:shell(IN_PLACE .. " --report /dev/full").err)
      assert.matches(
        "Broken pipe",
        folder:shell("mkfifo p; exec 3<>p 4>p 3<&-; rm p; " .. IN_PLACE .. " --report - >&4").err
      )
      assert_kept()
    end)

    it("at Ctrl-C", function()
      local run = folder:shell([[
        mkfifo p # The report waits for a reader, while the graph is in its temporary file.
        env --default-signal=INT "$SGENGINE" run s.lua g.json -o g.json --report p &
        until ls -A | grep -q '^.sgengine'; do sleep 0.01; done
        kill -INT $!; wait $!; echo $?; rm p]])
      assert.equal("130\n", run.out)
      assert_kept()
    end)
  end)
end)

describe("when an allocation fails", function()
  it("there is an error, and no crash", function()
    local folder = files.folder()
    finally(function() folder:remove() end)
    local command = 'SCRATCH=$PWD; cd "%s"; SCRATCH=$SCRATCH '
      .. 'LUA_PATH_5_4="tests/?.lua;scripts/?.lua;scripts/?/init.lua;;" '
    local run = folder:shell(command:format(files.root) .. '"${SGENGINE%/*}/starve" tests/support/starvation.lua')
    assert.same({ "", 0, 15 }, { run.err, run.status, select(2, run.out:gsub("\t%d%d+\n", "")) })
  end)
end)
