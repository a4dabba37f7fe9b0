-- What is on the disk when a write fails or is stopped. The folder "in" has a model with external data.
local files = require("support.files")
local onnx = require("support.onnx")
local sg = require("sgengine")

local MEGABYTE = 1024 * 1024

describe("writing a model with external data", function()
  local folder
  after_each(function() folder:remove() end)
  before_each(function()
    folder = files.folder()
    folder:write("s.lua", "return { supported_ops = { 'acme:Any' } }")
  end)

  -- Each file of data is a hole, of so many bytes.
  local function write_model(...)
    local weights, line = {}, "y = acme:Any x"
    folder:shell("mkdir in")
    for position, size in ipairs({ ... }) do
      local name = "w" .. position
      folder:shell(("truncate -s %d in/%s"):format(size, name))
      weights[position], line = onnx.tensor(name, math.floor(size / 4), onnx.external(name)), line .. " " .. name
    end
    folder:write("in/m.onnx", onnx.simple({ line }, "y", weights))
  end

  local function kilobytes_on_disk(path) return tonumber(folder:shell("du -sk " .. path).out:match("%d+")) end

  it("leaves holes as holes", function()
    write_model(64 * MEGABYTE)
    assert.equal(0, folder:shell("sgengine inline in/m.onnx -o m.onnx && cmp w1 in/w1").status)
    assert.is_true(kilobytes_on_disk("w1") < 1024)
  end)

  it("leaves no file and no folder if the second copy fails", function()
    write_model(400, 4 * MEGABYTE)
    local run = folder:shell("ulimit -f 1000; sgengine run s.lua in/m.onnx -o m.onnx --split new/pieces")
    assert.matches("cannot write", run.err)
    assert.same({ 1, "in s.lua" }, { run.status, folder:list() })
  end)

  it("stops at Ctrl-C, and leaves the old output and nothing else", function()
    write_model(400, 100000 * MEGABYTE)
    folder:write("m.onnx", "old")
    local run = folder:shell([[
      env --default-signal=INT "$SGENGINE" inline in/m.onnx -o m.onnx &
      until [ "$(ls -A | grep -c '^.sgengine')" = 3 ] || ! kill -0 $!; do sleep 0.01; done
      kill -INT $!; wait $!; echo $?]])
    assert.same({ "130\n", "in m.onnx s.lua", "old" }, { run.out, folder:list(), folder:read("m.onnx") })
  end)

  for _, cut in ipairs({ "in/m.onnx", "in/w1" }) do
    it("says so, and leaves nothing, if " .. cut .. " is cut short meanwhile", function()
      write_model(MEGABYTE)
      local program = "return { supported_ops = function() os.execute('truncate -s 0 %s') return true end }"
      folder:write("s.lua", program:format(cut))
      local run = folder:shell("sgengine run s.lua in/m.onnx -o m.onnx")
      assert.matches("cut short", run.err)
      assert.same({ 1, "in s.lua" }, { run.status, folder:list() })
    end)
  end

  it("flushes each file to the disk before any gets its name, and names the model last", function()
    write_model(400)
    local run = folder:shell('"$SGENGINE-traced" inline in/m.onnx -o m.onnx')
    assert.equal("fsync\nfsync\nrename\nfsync folder\nrename\nfsync folder\n", run.out)
  end)

  for _, mode in ipairs({ "600", "640", "644" }) do
    for _, source in ipairs({ "in/m.onnx", "in/w1" }) do
      it(("makes no output more open than %s with the mode %s"):format(source, mode), function()
        write_model(400)
        local run = folder:shell(([[umask 022; chmod 644 in/*; chmod %s %s; echo old > m.onnx
          sgengine run s.lua in/m.onnx -o m.onnx --split p && stat -c %%a m.onnx w1 p/*.onnx]]):format(mode, source))
        assert.equal((mode .. "\n"):rep(3), run.out)
      end)
    end
  end

  it("takes the mode of a file on standard input, but not that of a pipe", function()
    folder:write("m.onnx", onnx.simple({ "y = acme:Any x w" }, "y", { onnx.tensor("w", 1, onnx.bytes(9, "1234")) }))
    local run = folder:shell([[umask 022; chmod 600 m.onnx; sgengine run s.lua - -o a.onnx < m.onnx
      cat m.onnx | sgengine run s.lua - -o b.onnx; chmod 644 m.onnx; sgengine run s.lua - -o c.onnx < m.onnx
      stat -c %a a.onnx b.onnx c.onnx]])
    assert.equal("600\n644\n644\n", run.out)
  end)

  for kind, fields in pairs({
    ["an unknown type"] = onnx.number(2, 99),
    ["no type"] = onnx.number(2, 0),
    ["a segment"] = onnx.bytes(3, onnx.number(2, 1)),
    strings = onnx.number(2, 8) .. onnx.bytes(6, "s"),
  }) do
    it(("copies no more for a tensor of %s than its shape can hold"):format(kind), function()
      folder:shell("mkdir in; seq 100 > in/notes")
      local function copied(length)
        local tensor = onnx.tensor("w", 1, fields .. onnx.external("notes", length and { "length", length }))
        folder:write("in/m.onnx", onnx.simple({ "y = acme:Any x" }, "y", { tensor }))
        local run = folder:shell("sgengine run s.lua in/m.onnx -o m.onnx")
        if run.status == 0 then return #folder:read("notes") end
        assert.matches("expected a type of known size for its data in 'notes'", run.err)
        assert.equal("in s.lua", folder:list())
      end
      assert.is_nil(copied())
      assert.is_nil(copied("17"))
      assert.equal(kind ~= "strings" and 16 or nil, (copied("16")))
    end)
  end

  it("copies no data that compile has dropped", function()
    write_model(400)
    folder:write("s.lua", [[return { supported_ops = { 'acme:Any' }, compile = function(subgraph)
      return 'acme:Program', {}, (select(2, subgraph:to_model())) end }]])
    assert.equal(0, folder:shell("sgengine run s.lua in/m.onnx -o m.onnx").status)
    assert.equal("in m.onnx s.lua", folder:list())
  end)

  it("notices a change to a file for which it could spare no descriptor", function()
    write_model(MEGABYTE)
    local limited = "ulimit -n 12; exec \"$SGENGINE\" run -q s.lua in/m.onnx -o %s"
    assert.equal(0, folder:shell("mkdir out; (" .. limited:format("out/m.onnx") .. ")").status)
    folder:write("s.lua", "return { supported_ops = function() os.execute('truncate -s 0 in/w1') return true end }")
    assert.matches("w1: the file was cut short", folder:shell("(" .. limited:format("m.onnx") .. ")").err)
  end)

  it("names the copies in the summary, and none that was there", function()
    write_model(400, 400)
    folder:shell("mkdir out; cp in/w1 out")
    assert.matches("\nCopied external data to out/w2.\n", folder:shell("sgengine run s.lua in/m.onnx -o out/m.onnx").err)
    assert.not_matches("Copied", folder:shell("sgengine run s.lua in/m.onnx -o out/m.onnx").err)
  end)

  it("follows a link to a file that is not there yet", function()
    write_model(400)
    assert.equal(
      0,
      folder:shell("ln -s target.onnx in/link; sgengine inline in/m.onnx -o in/link; test -L in/link").status
    )
    assert.equal("acme:Any", sg.load(folder.path .. "/in/target.onnx"):get_node("y").op)
  end)

  it("gives a piece with over 2 GiB of weights a file of data", function()
    write_model(1100 * MEGABYTE, 1100 * MEGABYTE)
    assert.equal(0, folder:shell("sgengine run s.lua in/m.onnx -o in/out.onnx --split pieces").status)
    assert.equal("0-subgraph_0.onnx\n0-subgraph_0.onnx.data\nmanifest.json\n", folder:shell("ls pieces").out)
    local piece = sg.load(folder.path .. "/pieces/0-subgraph_0.onnx")
    assert.equal(1100 * MEGABYTE, piece:get_node("w2").outputs[1].bytes)
  end)

  it("refuses more files of data than can be mapped", function()
    local weights = {}
    for position = 1, 50001 do
      -- Each spelling counts as a file.
      local location = ("./"):rep(position % 250) .. "w" .. math.floor(position / 250)
      weights[position] = onnx.tensor("w" .. position, 1, onnx.external(location))
    end
    folder:write("m.onnx", onnx.simple({ "y = Relu x" }, "y", weights))
    folder:shell("for i in $(seq 0 200); do printf 1234 > w$i; done")
    assert.matches("at most 50000 files of external data", folder:shell("sgengine check m.onnx").err)
  end)
end)

describe("replacing a graph and its weights", function()
  local folder
  local FOLD = "run -q fold_batchnorm g.json --params g.params -o %s.json --params-out %s.params"
  after_each(function() folder:remove() end)
  before_each(function()
    folder = files.folder()
    local graph, given = require("sgengine.busted").graph("x -> c=Convolution{kernel=(1,1),num_filter=1} -> n=BatchNorm"),
      {}
    for _, input in ipairs(graph.inputs) do
      given[input.name] = input.name ~= "x" and
        sg.Tensor.new(input.name == "c_weight" and { 1, 1, 1, 1 } or { 1 }, "float32", 2) or nil
    end
    graph:set_params(given):save(folder.path .. "/g.json", { params = folder.path .. "/g.params" })
  end)

  for failing = 1, 2 do
    for _, stem in ipairs({ "g", "new" }) do
      it(("leaves all as it was if rename %d of %s.* fails"):format(failing, stem), function()
        local graph, weights = folder:read("g.json"), folder:read("g.params")
        local run = folder:shell(('FAILING_RENAME=%d "$SGENGINE-traced" ' .. FOLD):format(failing, stem, stem))
        assert.matches("cannot write", run.err)
        assert.same({ "g.json g.params", graph, weights },
          { folder:list(), folder:read("g.json"), folder:read("g.params") })
      end)
    end
  end

  it("keeps their owner and group, as far as the user may", function()
    local before = folder:shell("chown 1234:4321 g.*; chmod 660 g.*; stat -c '%u %g %a' g.*").out
    assert.equal(before, folder:shell("sgengine " .. FOLD:format("g", "g") .. " && stat -c '%u %g %a' g.*").out)
    assert.equal("g.json g.params", folder:list())
  end)

  it("keeps weights private that were computed from private ones", function()
    local run = folder:shell("umask 022; chmod 600 g.params; sgengine " .. FOLD:format("n", "n") .. " && stat -c %a n.*")
    assert.equal("644\n600\n", run.out)
  end)
end)
