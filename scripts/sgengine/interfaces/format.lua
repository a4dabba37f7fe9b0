-- All that the rest of the Lua code knows of a file format. Each folder in formats/ fills in one sg.Format, on top
-- of the defaults below. Other code asks a format what it can do, and never which format it is.
local core = require("sgengine.core")
local tables = require("sgengine.util.tables")

---A built-in attribute. One without a level is a default.
---@alias sg.BuiltIn { owner: sg.Owner, name: string, value: any, level: integer? }

---What a pass that serves every format must know of the one at hand. docs/meanings.md describes the fields.
---@class sg.Traits
---@field holds_weights boolean
---@field keeps_output_names boolean
---@field fixes_types boolean
---@field has_constant_nodes boolean
---@field checks_constant_indices boolean
---@field declares_quantization boolean?

---For `verify`. The keys are those of `Operators` and `Use` in the Python package, which says what each means.
---@class sg.Behaviour
---@field sets table<string, string> operators that belong there, though their meanings and groups do not say so
---@field uses table<string, string> inputs, each like "Slice:2,3"

---@class sg.Format: sg.core.FormatTraits
---@field title string its name in a sentence
---@field article string that goes before its title
---@field extension string of its files
---@field op_authority string whose list of operators `check` goes by
---@field is_json boolean?
---@field opsets { default: integer, newest: integer }? those that a new graph may have
---@field calls_are_known boolean? a subgraph node needs no entry in the registry, as its body says what it does
---@field has_functions boolean? its file defines a subgraph apart from the node, so several nodes can share one
---@field shares_weights boolean? several of its files can name one file of weights
---@field has_only_labels boolean? its files have no subgraph nodes
---@field plans_by_declarations boolean? its file has the shape of every value, and runtimes rely on those
---@field weight_openers table<string, true>? these unpack a weight, and come along with it into each piece
---@field branch_op string the control flow that runs one of its bodies, once
---@field flops fun(): table<string, sg.FlopsRule|number> by operator or group
---@field lookup_ops table<string, true> these read little more than they give, however large their inputs are
---@field describe_op fun(name: string): string? a built-in operator, by its name without a domain
---@field meanings fun(): sg.MeaningRow[]
---@field behaviour fun(): sg.Behaviour
---@field number_shape sg.Shape that of a weight which holds one number
---@field holding? fun(number: number): table<string, any> the attributes of a new node that holds it
---@field size_remedy string how a user makes the size of a constant known
---Reading.
---@field traits fun(graph: sg.Graph): sg.Traits
---@field graph_attrs fun(graph: sg.Graph): table<string, any>
---@field input_groups fun(graph: sg.Graph): [string, sg.Value[]][] for `info`, each with its heading
---Editing. Where a fault is given, nothing has changed.
---@field encode_attr fun(graph: sg.Graph, op: string, key: string, value: any): string?, string? text, or a fault
---@field set_graph_attr fun(graph: sg.Graph, key: string, value: any): string? a fault
---@field add_input fun(graph: sg.Graph, name: string, shape: sg.Shape?, dtype: string?): sg.Value
---@field add_weight_input fun(graph: sg.Graph, name: string, tensor: sg.Tensor, waiting: sg.Node?): sg.Node
---@field add_constant? fun(graph: sg.Graph, name: string, tensor: sg.Tensor): sg.Value
---@field quantize? fun(value: sg.Value, quantization: sg.Quantization, dtype: string?): sg.Value what readers read
---@field is_state? fun(value: sg.Value): boolean whether its readers have an order that no edge shows
---@field match_fault? fun(match: sg.Match): string? why no kernel could stand for it, whatever its formula
---@field declare_weight fun(variable: sg.Value, tensor: sg.Tensor, is_new: boolean) just before it gets the weight
---@field declare_assumed fun(graph: sg.Graph)
---Checking.
---@field node_faults fun(node: sg.Node, record: sg.core.OpRecord?, graph: sg.Graph): string[]
---Inference.
---@field built_ins fun(): sg.BuiltIn[]
---@field body_rule fun(node: sg.Node): function? for a node with bodies whose operator has no rule
---Pieces.
---@field type_end fun(inner: sg.Value, outer: sg.Value, is_input: boolean): string? what stays unknown
---@field finish_piece fun(piece: sg.Graph, inputs: sg.Value[], stem: string): string, string? its files' names
---Weights files, unless it `holds_weights`.
---@field read_params fun(path: string): table<any, sg.Tensor>, table<string, sg.Tensor>
---@field to_params fun(graph: sg.Graph): userdata for core.save
local defaults = { article = "an" }

---A line for `info` on the versions that the file has.
---@type fun(graph: sg.Graph): string?
function defaults.versions() return nil end

---Once a graph that has just been read has got shapes for its inputs, or these sizes for its symbols.
---@type fun(graph: sg.Graph, dims: table<string, integer>)
function defaults.after_assuming() end

---Whether the rank of its output follows from the sizes of its input.
---@type fun(node: sg.Node): boolean
function defaults.ranks_by_sizes() return false end

---The tensor of an operator that holds one.
---@type fun(node: sg.Node): sg.Tensor?
function defaults.own_tensor() return nil end

---What the notation of the kit gives for an attribute's text; or nil, and the type that was expected.
---@type fun(graph: sg.Graph, op: string, key: string, text: string): any, string?
function defaults.read_attr(_, _, _, text) return text end

---Why that attribute of the node may not be set.
---@type fun(node: sg.Node, key: string): string?
function defaults.attr_fault() return nil end

---Why the node may not gain or lose an input.
---@type fun(node: sg.Node): string?
function defaults.input_count_fault() return nil end

---What is wrong with a shape that was typed on the command line.
---@type fun(name: string, shape: sg.Shape): string?
function defaults.shape_fault() return nil end

---@type fun(node: sg.Node, key: string)
function defaults.after_set_attr() end

---@type fun(graph: sg.Graph, outputs: sg.Value[])
function defaults.after_set_outputs() end

---It may edit the graph that a pass has changed, and is also given the graph from before.
---@type fun(graph: sg.Graph, before: sg.Graph)
function defaults.after_pass() end

---Fills in what a graph from the notation of the kit leaves unsaid.
---@type fun(graph: sg.Graph)
function defaults.finish_notation() end

---It may change the list.
---@type fun(graph: sg.Graph, outputs: sg.Value[])
function defaults.before_set_outputs() end

---Just before `new` takes the place of `old`. It may give a function to call afterwards.
---@type fun(old: sg.Value, new: sg.Value): function?
function defaults.before_replace() end

---Just before the node reads `new` at that position.
---@type fun(node: sg.Node, position: integer, new: sg.Value|false)
function defaults.before_set_input() end

---Keeps the type of an output whose node has become opaque. `original` is the value as it was, in another graph.
---@type fun(value: sg.Value, original: sg.Value)
function defaults.keep_type() end

---What is wrong with a node of the file, but not with one that a pass adds.
---@type fun(node: sg.Node): string?
function defaults.file_fault() return nil end

---What the standard refuses of a node, but its runtime accepts.
---@type fun(node: sg.Node): string?
function defaults.node_warning() return nil end

---Faults of the whole, once its nodes and its facts have none.
---@type fun(graph: sg.Graph): string[]
function defaults.graph_faults() return {} end

---A built-in rule for a node whose operator has none in the registry.
---@type fun(node: sg.Node, aspect: sg.Aspect): function?
function defaults.fallback_rule() return nil end

---The operators that `fallback_rule` serves, by aspect, and as the registry would name them.
---@type fun(): table<sg.Aspect, table<string, any>>
function defaults.fallback_ops() return { shape = {}, dtype = {} } end

---What computes a node from the tensors of its inputs. A reason goes on from the node's name.
---@class sg.Evaluator
---@field obstacle fun(node: sg.Node): string? why it never does
---@field node? fun(node: sg.Node, tensors: sg.Tensor[]): sg.Tensor[]|string

---@type fun(): sg.Evaluator
function defaults.evaluator()
  return { obstacle = function() return "has an operator that sgengine cannot compute" end }
end

---Whether a mismatch in this graph, which may be a body, is no fault of the model.
---@type fun(graph: sg.Graph): boolean
function defaults.excuses_mismatch() return false end

---@param name string
---@param members table
---@return sg.Format
return function(name, members) return tables.merge(tables.merge(core.format_traits(name), defaults), members) end
