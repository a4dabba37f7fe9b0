-- How the command hands `verify` and `record` to Python. No Python is needed here.
local files = require("support.files")

describe("a verb that runs a model", function()
  local folder
  before_each(function() folder = files.folder() end)
  after_each(function() folder:remove() end)

  it("starts the Python beside the command with the request, and has its status #native", function()
    folder:write("bin/python3", '#!/bin/sh\necho "$4"; exit 3\n')
    local outcome = folder:shell(
      'chmod +x bin/python3; cp "$SGENGINE" bin; bin/sgengine verify a "b c" --dim n=2')
    assert.equal(3, outcome.status)
    local request = require("cjson").decode(outcome.out)
    assert.same({ "verify", "a", "b c", { n = 2 } }, { request.verb, request.graph, request.result, request.dims })
    assert.same({ 0, 600, false }, { request.seed, request.timeout, request.trials })
  end)

  it("starts the Python that SGENGINE_PYTHON names", function()
    folder:write("other", '#!/bin/sh\necho "$4"\n')
    local outcome = folder:shell("chmod +x other; SGENGINE_PYTHON=./other sgengine verify a b --trials 2 --timeout 0.5")
    local request = require("cjson").decode(outcome.out)
    assert.same({ 2, 0.5 }, { request.trials, request.timeout })
  end)

  it("says what it needs if there is none", function()
    local outcome = folder:shell('PATH=/nowhere "$SGENGINE" record a')
    assert.matches("record needs Python 3 with the package sgengine", outcome.err)
    assert.equal(1, outcome.status)
  end)

  it("refuses flags that do not go together", function()
    for _, line in ipairs({ "record a -o a", "verify a b --runner f:g --optimize", "verify a b --tolerance x", "verify - b",
      "verify a b --trials 0", "verify a b --trials 1.5", "verify a b --timeout 0", "verify a b --timeout 1e99" }) do
      assert.equal(2, folder:shell("sgengine " .. line).status, line)
    end
  end)
end)
