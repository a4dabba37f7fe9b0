local graphs = require("support.graphs")
local random = require("support.random")
local reference = require("support.reference")
local sg = require("sgengine")

-- Raise it for a longer hunt.
local ROUNDS = tonumber(os.getenv("SGENGINE_ROUNDS")) or 300

-- It answers by chance, and logs each question.
local function logging_selector(seed, log)
  local roll = random.dice(seed)
  local seed_odds, offer_odds, keep_odds = roll(10), roll(10), roll(2) == 1 and 10 or 4 + roll(5)
  local function offer(kind)
    return function(member, neighbour)
      log[#log + 1] = ("%s %s %s"):format(kind, member.name, neighbour.name)
      return roll(10) <= offer_odds
    end
  end
  return {
    select = function() return roll(10) <= seed_odds end,
    select_input = offer("input"),
    select_output = offer("output"),
    filter = function(nodes)
      local kept = {}
      for _, node in ipairs(nodes) do
        if roll(10) <= keep_odds then kept[#kept + 1] = node end
      end
      return kept
    end,
  }
end

local function units_of(graph, result)
  local unit_of = {}
  for _, node in ipairs(graph.nodes) do
    unit_of[node] = { node }
  end
  for _, subgraph in ipairs(result.subgraphs) do
    local unit = subgraph.nodes
    for _, node in ipairs(unit) do
      unit.is_region, unit_of[node] = true, unit
    end
  end
  return unit_of
end

local function is_connected(unit, unit_of, producers, consumers)
  local seen, queue = { [unit[1]] = true }, { unit[1] }
  for _, node in ipairs(queue) do
    for _, neighbours in ipairs({ producers[node], consumers[node] }) do
      for _, other in ipairs(neighbours) do
        if unit_of[other] == unit and not seen[other] then
          seen[other], queue[#queue + 1] = true, other
        end
      end
    end
  end
  return #queue == #unit
end

local function id_of(unit, ids)
  local id
  for _, node in ipairs(unit) do
    assert(not (id and ids[node] and ids[node] ~= id), "a subgraph has two ids")
    id = id or ids[node]
  end
  return id
end

describe("growth", function()
  it("makes the same offers and regions as plain reachability does", function()
    for seed = 1, ROUNDS do
      local roll = random.dice(seed)
      local graph = graphs.load(random.plain_symbol(roll, roll(seed % 5 == 0 and 200 or 30)))
      local offers, expected_offers = {}, {}
      local result = graphs.select(graph, logging_selector(seed, offers))
      local expected = reference.grow(graph, logging_selector(seed, expected_offers))
      assert.equal(table.concat(expected_offers, "\n"), table.concat(offers, "\n"), "seed " .. seed)
      assert.equal(graphs.groups(expected), graphs.groups(result), "seed " .. seed)
    end
  end)

  it("gives connected and maximal regions under supported_ops, with ids too", function()
    for seed = 1, ROUNDS * 2 do
      local roll = random.dice(seed)
      local graph = graphs.load(random.plain_symbol(roll, roll(25)))
      local supported, ids, with_ids = {}, {}, seed % 2 == 0
      local result = sg.partition(graph, {
        supported_ops = function(node)
          supported[node], ids[node] = roll(4) > 1, with_ids and roll(2) == 1 and roll(3) or nil
          return supported[node], ids[node]
        end,
      })
      local unit_of, producers, consumers = units_of(graph, result), reference.neighbours(graph)
      for node, is_supported in pairs(supported) do
        local unit = unit_of[node]
        assert.equal(is_supported, unit.is_region == true)
        assert(is_connected(unit, unit_of, producers, consumers), "not connected, seed " .. seed)
        for _, consumer in ipairs(is_supported and consumers[node] or {}) do
          local other = unit_of[consumer]
          local id, other_id = id_of(unit, ids), id_of(other, ids)
          if other.is_region and other ~= unit and (id == other_id or not id or not other_id) then
            assert(reference.merging_makes_cycle(unit, other, consumers, unit_of), "not maximal, seed " .. seed)
          end
        end
      end
    end
  end)

  it("reports for a cycle a path that leaves the node and reaches a region by way of something else", function()
    local paths = 0
    for seed = 1, ROUNDS do
      local roll = random.dice(seed)
      local symbol = random.plain_symbol(roll, roll(30))
      local graph = graphs.load(symbol)
      local result = graphs.select(graph, logging_selector(seed, {}))
      local unit_of, _, consumers = units_of(graph, result), reference.neighbours(graph)
      local function node_at(id) return graph:get_node(symbol.nodes[id + 1].name) end
      for _, entry in ipairs(result:report().nodes) do
        local path = entry.refusals[1] and entry.refusals[1].path or {}
        for step = 2, #path do
          local from, to = node_at(path[step - 1]), node_at(path[step])
          local is_edge = (" " .. graphs.names(consumers[from]) .. " "):find(" " .. to.name .. " ", 1, true)
          assert(is_edge or unit_of[from] == unit_of[to], "a step is no edge, seed " .. seed)
        end
        if #path > 0 then
          local node, far_end = node_at(entry.id), node_at(path[1] == entry.id and path[#path] or path[1])
          assert(#path >= 3 and (path[1] == entry.id or path[#path] == entry.id) and unit_of[far_end].is_region)
          assert(reference.merging_makes_cycle(unit_of[node], unit_of[far_end], consumers, unit_of))
          paths = paths + 1
        end
      end
    end
    assert(paths > 20)
  end)

  it("abridges paths once they would make the report quadratic", function()
    local edges = { "x->a0, a3000->U, U->B0" }
    for i = 1, 3000 do
      edges[i + 1] = ("a%d->U%d, U%d->a%d, B%d->B%d, a%d->B%d"):format(i - 1, i, i, i, i - 1, i, i, i)
    end
    local graph = graphs.sketch(table.concat(edges, ", ") .. "; heads: B3000")
    local result = graphs.select(graph, graphs.greedy_selector())
    local first, last = graphs.refusals(result, "B1")[1], graphs.refusals(result, "B3000")[1]
    assert.same({ 2 * 3000 + 2 }, { #first.path, first.abridged })
    assert.same({ "cycle", 2, true }, { last.reason, #last.path, last.abridged })
  end)

  it("offers a waiting edge first, once its neighbour is clear", function()
    local offers = {}
    local selector = graphs.greedy_selector({
      select_input = false,
      select_output = function(member, consumer)
        offers[#offers + 1] = member.name .. consumer.name
        return consumer.name:find("%l")
      end,
    })
    local graph = graphs.sketch("x->a, a->b, b->c, c->d, d->V, V->e, a->d, x->U, U->d, d->e; heads: e")
    assert.equal("{a b c d} {e}", graphs.groups(graphs.select(graph, selector)))
    assert.equal("ab bc ad dV", table.concat(offers, " "))
  end)

  it("lets a node without an id join regions on either side of it", function()
    local graph = graphs.sketch("x->a, a->b, b->c; heads: c")
    local function groups(ids)
      return graphs.groups(sg.partition(graph, { supported_ops = function(node) return true, ids[node.name] end }))
    end
    assert.equal("{a b c}", groups({ a = 1, c = 1 }))
    assert.equal("{a b c}", groups({ b = 1, c = 1 }))
    assert.equal("{a b} {c}", groups({ a = 1, c = math.maxinteger }))
  end)
end)
