---@meta sgengine.core
-- The C module. It is internal: only scripts/sgengine may rely on it.

---An operator or "@group" (false for all), and whether to take it or whom to ask.
---@alias sg.core.Rule [string|false, boolean|sg.SupportsFunction]

---@class sg.core.Stage
---@field name string
---@field op string?
---@field dedup_inputs boolean
---@field options table
---@field on_error function the message handler for callbacks
---@field rules sg.core.Rule[]?
---@field review_subgraph (fun(subgraph: sg.Subgraph): boolean, any)?
---@field [string] any a selector's functions, if there are no rules

---@class sg.core.Tally
---@field operators integer
---@field taken integer
---@field subgraphs integer
---@field left_out { op: string, reason: string, detail: string?, count: integer }[]

---@class sg.core.Run
---@field graph fun(self: sg.core.Run): sg.Graph the latest
---@field subgraphs fun(self: sg.core.Run): sg.Subgraph[]
---@field report fun(self: sg.core.Run): string
---@field tally fun(self: sg.core.Run): sg.core.Tally
local Run = {}

---@param description sg.core.Stage
---@return boolean ok
---@return any fault a message, or what on_error gave
---@return string? callback the one that failed, if one did
---@return function called
---@return sg.Node|sg.Subgraph subject
---@return sg.Node? neighbour
function Run:strategy(description) end

---@class sg.core
---@field version string
---@field types table<string, { methods: table, getters: table, setters: table }>
---@field read_graph fun(path: string?): sg.Graph nil means standard input
---@field parse_graph fun(text: string): sg.Graph
---@field save fun(graph_or_run: sg.Graph|sg.core.Run, path: string|false, ...: any)
---@field real_path fun(path: string): string?
---@field is_graph fun(value: any): boolean
---@field graph_attrs fun(graph: sg.Graph): table<string, any>, table<string, true>
---@field order_facts fun(graph: sg.Graph): boolean, boolean
---@field knows_op fun(graph: sg.Graph, spelling: string): boolean
---@field op_spellings fun(graph: sg.Graph): table<string, true>
---@field take_asked_ops fun(graph: sg.Graph): table<string, true>
---@field setting fun(node: sg.Node, key: string): string?, string?
---@field node_facts fun(node: sg.Node): boolean, integer?, boolean
---@field new_run fun(graph: sg.Graph, name: string): sg.core.Run
---@field rename_subgraph fun(subgraph: sg.Subgraph, name: string)
---@field add_subgraph_attr fun(subgraph: sg.Subgraph, key: string, value: string): string?
local core = {}

return core
