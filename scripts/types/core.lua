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
---@field added integer
---@field removed integer
---@field left_out { op: string, reason: string, detail: string?, count: integer }[]

---@class sg.core.Run
---@field graph fun(self: sg.core.Run): sg.Graph the latest
---@field subgraphs fun(self: sg.core.Run): sg.Subgraph[]
---@field report fun(self: sg.core.Run): string
---@field tally fun(self: sg.core.Run): sg.core.Tally
---@field begin_pass fun(self: sg.core.Run): sg.Graph
---@field end_pass fun(self: sg.core.Run, graph: sg.Graph, name: string)
---@field kept fun(self: sg.core.Run, position: integer): boolean
local Run = {}

---@param description sg.core.Stage
---@return boolean ok
---@return any fault a message, or what on_error gave
---@return string? callback the one that failed, if one did
---@return function called
---@return sg.Node|sg.Subgraph subject
---@return sg.Node? neighbour
function Run:strategy(description) end

---@class sg.core.OpInput
---@field name string
---@field only_if string? the parameter on which it depends...
---@field equals string? ...and the value at which it exists
---@field is_state boolean

---@class sg.core.OpRecord
---@field name string
---@field description string?
---@field return_type string?
---@field key_var_num_args string?
---@field outputs_vary_with string?
---@field outputs_vary boolean
---@field hides_other_attrs boolean
---@field is_control_flow boolean
---@field output_count integer
---@field aliases string[]
---@field groups string[]
---@field params sg.Argument[] with their defaults as text
---@field inputs sg.core.OpInput[]

---@class sg.core.Array
---@field name string?
---@field tensor sg.Tensor?

---@class sg.core
---@field version string
---@field types table<string, { methods: table, getters: table, setters: table }>
---@field shared table what core.notes gives for every graph of this load of the module
---@field fail fun(message: string): any
---@field set_own_folder fun(start_of_sources: string)
---files.c and params.c
---@field save fun(what: sg.Graph|sg.core.Run|userdata, path: string|false, ...: any)
---@field real_path fun(path: string): string?
---@field set_env fun(name: string, value: string?)
---@field read_params fun(path: string): sg.core.Array[]
---@field new_params fun(arrays: sg.core.Array[], has_numpy_shapes: boolean): userdata
---graph.c
---@field read_graph fun(path: string?): sg.Graph nil means standard input
---@field parse_graph fun(text: string): sg.Graph
---@field new_graph fun(): sg.Graph
---@field graph_attrs fun(graph: sg.Graph): table<string, any>, table<string, true>
---@field order_facts fun(graph: sg.Graph): boolean, boolean
---@field notes fun(graph: sg.Graph): table, table
---@field inputs_named fun(graph: sg.Graph, name: string): sg.Value[]
---@field has_node_named fun(graph: sg.Graph, name: string): boolean
---@field weight_facts fun(graph: sg.Graph): boolean, boolean, sg.Value|false
---node.c and value.c
---@field setting fun(node: sg.Node, key: string): string?, string?
---@field node_facts fun(node: sg.Node): boolean, integer?, boolean, boolean
---@field new_bodies fun(node: sg.Node): sg.Graph[]?
---@field node_is fun(node: sg.Node, spelling: string): boolean
---@field input_count fun(node: sg.Node): integer
---@field input_role fun(node: sg.Node, position: integer): string?, boolean
---@field node_place fun(node: sg.Node): sg.Graph?, integer?
---@field value_graph fun(value: sg.Value): sg.Graph
---@field weight fun(value: sg.Value): sg.Tensor?, boolean?
---@field stated_type fun(value: sg.Value): string?, sg.Shape?
---edit.c
---@field add_node fun(graph: sg.Graph, name: string, op: string, inputs: sg.Value[], attrs: string[]): sg.Node
---@field remove_node fun(node: sg.Node)
---@field set_attr fun(node: sg.Node, key: string, text: string?)
---@field set_input fun(node: sg.Node, position: integer, value: sg.Value): sg.Value|false
---@field set_body fun(node: sg.Node, position: integer, body: sg.Graph)
---@field replace fun(graph: sg.Graph, old: sg.Value, new: sg.Value)
---@field set_outputs fun(graph: sg.Graph, values: sg.Value[])
---@field set_weight fun(value: sg.Value, tensor: sg.Tensor, is_aux: boolean, is_new: boolean?)
---@field state_type fun(value: sg.Value, shape: sg.Shape?, dtype: string?)
---@field check_type fun(shape: sg.Shape?, dtype: string?)
---@field call_read_only fun(graph: sg.Graph, call: function): any
---tensor.c
---@field new_tensor fun(shape: sg.Shape, dtype: string, values: any): sg.Tensor
---@field dtypes fun(): table<string, { size: integer, code: integer }>
---operators.c and spellings.c
---@field find_op fun(spelling: string): sg.core.OpRecord?
---@field op_names fun(group: string?): string[]
---@field define_op fun(name: string)
---@field set_op_text fun(name: string, field: string, text: string)
---@field add_op_alias fun(name: string, alias: string)
---@field add_op_group fun(name: string, group: string)
---@field add_op_param fun(name: string, key: string, type: string, ...: any)
---@field set_op_inputs fun(name: string, inputs: sg.core.OpInput[])
---@field set_op_outputs fun(name: string, count_or_parameter: integer|string)
---@field reset_ops fun()
---@field knows_op fun(graph: sg.Graph, spelling: string): boolean
---@field op_spellings fun(graph: sg.Graph): table<string, true>
---@field take_asked_ops fun(graph: sg.Graph): table<string, true>
---run.c and subgraph.c
---@field new_run fun(graph: sg.Graph, name: string): sg.core.Run
---@field lone_body fun(subgraph: sg.Subgraph): sg.Graph
---@field rename_subgraph fun(subgraph: sg.Subgraph, name: string)
---@field add_subgraph_attr fun(subgraph: sg.Subgraph, key: string, value: string): string?
local core = {}

return core
