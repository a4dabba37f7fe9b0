-- One sentence on each of MXNet's operators. Most are variants of a few hundred ideas, such as the gradient of
-- NumPy's form of a sum with a scalar. So the ideas are listed, and the variants follow from their names.
local glossary = require("sgengine.util.glossary")

local LAYERS = glossary([[
Activation act: Applies the nonlinear function that act_type names
BatchNorm batch_norm: Normalizes each channel by the statistics of the batch, or by their running averages
BatchNormWithReLU: Normalizes each channel as BatchNorm does, and sets negative results to 0
SyncBatchNorm: Normalizes each channel by statistics that are gathered from several devices
BilinearSampler: Reads an image at the points of a grid, with bilinear interpolation
BilinearResize2D: Scales an image with bilinear interpolation
BlockGrad: Passes its input on, and lets no gradient back
CTCLoss ctc_loss: Gives the loss of a sequence against labels that are not aligned with it
Convolution conv: Slides learned filters over its input
Deconvolution: Spreads each input element through learned filters, as the transpose of a convolution
DeformableConvolution: Convolves at places that learned offsets have shifted
ModulatedDeformableConvolution: Convolves at shifted places, each with a learned weight of its own
Correlation: Compares the patches of two feature maps at several displacements
Crop crop: Cuts a window out of an image
Custom CustomFunction NDArray Native: Calls an operator that is written in the host's language
Dropout: Sets random elements to 0 in training, and scales up the rest
Embedding embedding: Looks up a row of a learned table for each index
SparseEmbedding: Looks up rows of a table whose gradient is sparse
FullyConnected fully_connected: Multiplies by a learned matrix, and adds a bias
GridGenerator: Makes the grid of points for an affine map or a flow
GroupNorm: Normalizes each sample within groups of its channels
InstanceNorm: Normalizes each channel of each sample by itself
LayerNorm: Normalizes along one axis, and then scales and shifts
L2Normalization: Divides by the Euclidean length
LRN: Divides each element by a power of the squares in the channels around it
IdentityAttachKLSparseReg: Passes its input on, and adds a penalty for dense activations to the gradient
LeakyReLU: Applies a variant of ReLU that lets negative inputs through in part
LinearRegressionOutput linear_reg_out: Passes its input on, with the gradient of a squared error
LogisticRegressionOutput logistic_reg_out: Applies a sigmoid, with the gradient of a logistic loss
MAERegressionOutput mae_reg_out: Passes its input on, with the gradient of an absolute error
SVMOutput: Passes its input on, with the gradient of a hinge loss
SoftmaxOutput: Applies a softmax, with the gradient of a cross-entropy loss
MakeLoss make_loss: Marks its input as a loss to be minimized
Pooling pooling: Reduces each window to its maximum, mean, sum or norm
AdaptiveAvgPooling2D: Averages windows that are sized to give a chosen output size
ROIPooling: Takes the maxima of a fixed grid over each region of interest
ROIAlign: Samples a fixed grid over each region of interest, without rounding
RROIAlign: Samples a fixed grid over each rotated region of interest
PSROIPooling: Pools each cell of a region of interest from channels of its own
DeformablePSROIPooling: Pools each cell of a region of interest from its own channels, at learned offsets
RNN rnn: Runs a plain, LSTM or GRU recurrent network over a sequence
rnn_param_concat: Joins the weights of a recurrent network into one vector
SequenceLast: Picks the last step of each sequence
SequenceMask: Overwrites the steps past the end of each sequence
SequenceReverse: Reverses the steps of each sequence
SoftmaxActivation softmax: Turns scores into probabilities that add up to 1
softmin: Turns scores into probabilities that favour the lowest
log_softmax: Gives the logarithms of a softmax
softmax_cross_entropy: Gives the cross-entropy of a softmax against labels
SpatialTransformer: Warps an image by a learned affine map
UpSampling: Enlarges an image by a whole factor
MultiBoxPrior: Makes the anchor boxes for a feature map
MultiBoxTarget: Matches anchor boxes with labelled ones, for training
MultiBoxDetection: Turns scores and offsets of anchor boxes into detections
Proposal: Picks the likeliest regions of one image
MultiProposal: Picks the likeliest regions of each image in a batch
bipartite_matching: Pairs rows with columns greedily by their scores
box_decode: Turns offsets from anchors into boxes
box_encode: Turns boxes into offsets from anchors
box_iou: Gives the overlap of boxes as a share of their union
box_nms: Drops each box that overlaps a better one too much
count_sketch: Projects onto fewer dimensions by hashing
div_sqrt_dim: Divides by the square root of the last size
gradientmultiplier: Passes its input on, and scales the gradient
hawkesll: Gives the log-likelihood of events under a Hawkes process
interleaved_matmul_encdec_qk: Gives the attention scores of queries on interleaved keys and values
interleaved_matmul_encdec_valatt: Weighs the values among interleaved keys and values by attention
interleaved_matmul_selfatt_qk selfatt_qk: Gives the self-attention scores of interleaved projections
interleaved_matmul_selfatt_valatt selfatt_valatt: Weighs the values among interleaved projections by attention
CachedOp: Runs the graph that it holds
CachedOpThreadSafe: Runs the graph that it holds, and may be called from several threads
cond: Runs one of two graphs, as a third decides
foreach: Runs a graph on each slice of its inputs, and carries states along
while_loop: Runs a graph again and again while another says so
NoGradient: Stands in for a gradient that does not exist
quantize: Maps floats in a given range to small integers
quantize_v2: Maps floats to small integers, in a calibrated or measured range
quantize_asym: Maps floats to unsigned bytes with a scale and a shift
dequantize: Maps small integers back to floats
requantize: Narrows 32-bit integers to 8 bits, in a new range
calibrate_entropy: Finds the threshold for quantizing that loses least of a histogram
]])

local ARITHMETIC = glossary([[
add plus: Adds
add_n grad_add: Adds all its inputs
sub minus subtract: Subtracts
mul multiply: Multiplies
div true_divide: Divides
mod: Gives the remainder of a division
power: Raises to a power
maximum: Takes the larger of two
minimum: Takes the smaller of two
hypot: Gives the hypotenuse for two legs
arctan2: Gives the angle of a point from its two coordinates
copysign: Gives one number the sign of another
lcm: Gives the least common multiple
ldexp: Multiplies by a power of 2
equal: Tests for equality
not_equal: Tests for inequality
greater: Tests whether the first is larger
greater_equal: Tests whether the first is at least as large
lesser less: Tests whether the first is smaller
lesser_equal less_equal: Tests whether the first is at most as large
logical_and: Tests whether both are true
logical_or: Tests whether either is true
logical_xor: Tests whether just one is true
logical_not: Tests whether each element is 0
bitwise_and: Keeps the bits that are set in both
bitwise_or: Keeps the bits that are set in either
bitwise_xor: Keeps the bits that are set in just one
bitwise_not: Flips every bit
abs absolute: Drops the sign of each element
negative: Flips the sign of each element
sign: Gives -1, 0 or 1 by the sign of each element
reciprocal: Divides 1 by each element
square: Multiplies each element by itself
sqrt: Takes square roots
rsqrt: Divides 1 by each square root
cbrt: Takes cube roots
rcbrt: Divides 1 by each cube root
exp: Raises e to each element
expm1: Raises e to each element and subtracts 1, accurately near 0
log: Takes natural logarithms
log10: Takes logarithms to base 10
log2: Takes logarithms to base 2
log1p: Takes the logarithm of 1 plus each element, accurately near 0
sin: Takes sines
cos: Takes cosines
tan: Takes tangents
sinh: Takes hyperbolic sines
cosh: Takes hyperbolic cosines
tanh: Takes hyperbolic tangents
arcsin: Inverts the sine
arccos: Inverts the cosine
arctan: Inverts the tangent
arcsinh: Inverts the hyperbolic sine
arccosh: Inverts the hyperbolic cosine
arctanh: Inverts the hyperbolic tangent
degrees: Turns radians into degrees
radians: Turns degrees into radians
erf: Applies Gauss's error function
erfinv: Inverts Gauss's error function
gamma: Applies the gamma function
gammaln: Gives the logarithm of the size of the gamma function
ceil: Rounds up
floor: Rounds down
fix trunc: Rounds towards 0
rint round: Rounds to the nearest whole number
around: Rounds to some number of decimals
clip: Limits each element to a range
relu: Sets negative elements to 0
sigmoid: Squashes each element into the range from 0 to 1
hard_sigmoid: Follows a sigmoid roughly, with a clipped line
softsign: Divides each element by 1 plus its size
smooth_l1: Applies a loss that is quadratic near 0 and linear beyond
quadratic: Evaluates a polynomial of degree 2 at each element
polyval: Evaluates a polynomial at each element
isfinite: Tests which elements are finite
isinf: Tests which elements are infinite
isnan: Tests which elements are NaN
isneginf: Tests which elements are minus infinity
isposinf: Tests which elements are plus infinity
nan_to_num: Replaces NaN and infinities with finite numbers
Cast cast: Converts to another element type
amp_cast: Converts floats to another width, for mixed precision
amp_multicast: Converts several inputs to one width of float
cast_storage: Converts between dense and sparse storage
where where_lscalar where_rscalar where_scalar2: Picks each element from one of two sources, by a condition
sum: Adds up along axes
nansum: Adds up along axes, and skips NaN
square_sum: Adds up squares along axes
prod: Multiplies up along axes
nanprod: Multiplies up along axes, and skips NaN
mean: Averages along axes
average: Averages along axes, with weights
max: Finds the largest along axes
min: Finds the smallest along axes
std: Gives the standard deviation along axes
var: Gives the variance along axes
moments: Gives the mean and the variance along axes
norm: Gives a norm along axes
percentile: Finds the value below which a given share lies
all: Tests whether all are true along axes
any: Tests whether any is true along axes
all_finite: Tests whether every element is finite
allclose: Tests whether two arrays agree within a tolerance
constraint_check: Fails unless every element is true
argmax: Finds where the largest is along an axis
argmax_channel: Finds where the largest is in each row
argmin: Finds where the smallest is along an axis
cumsum: Gives running totals along an axis
diff: Subtracts each element from the next along an axis
ediff1d: Subtracts each element from the next in the flattened array
histogram: Counts the elements in each of some bins
bincount: Counts how often each whole number occurs
getnnz: Counts the stored elements of a sparse matrix
sort: Sorts along an axis
argsort: Gives the order that would sort an axis
topk: Finds the k largest or smallest along an axis
unique: Lists each distinct element once
fft: Applies the discrete Fourier transform
ifft: Inverts the discrete Fourier transform
dot: Multiplies along one shared axis, as for matrices
batch_dot matmul gemm2: Multiplies matrices in batches
gemm: Multiplies matrices in batches, and adds a third
tensordot tensordot_int_axes: Multiplies along several shared axes
einsum: Multiplies and adds up as an Einstein notation says
khatri_rao: Gives the Kronecker products of matching columns
det: Gives determinants
slogdet: Gives the sign and the logarithm of determinants
inverse: Inverts square matrices
pinv pinv_scalar_rcond: Gives pseudo-inverses
tensorinv: Inverts a tensor under tensordot
solve: Solves systems of linear equations
tensorsolve: Solves a system of linear equations in tensors
potrf cholesky: Factors positive definite matrices into triangular ones
potri: Inverts matrices from their Cholesky factors
gelqf: Factors matrices into a lower triangular and an orthogonal one
svd: Factors matrices by their singular values
eig: Gives eigenvalues and eigenvectors
syevd eigh: Gives the eigenvalues and eigenvectors of symmetric matrices
eigvals: Gives eigenvalues
eigvalsh: Gives the eigenvalues of symmetric matrices
syrk: Multiplies matrices by their own transposes
trmm: Multiplies by triangular matrices
trsm: Solves triangular systems of equations
sumlogdiag: Adds up the logarithms of a diagonal
trace: Adds up a diagonal
]])

local LAYOUT = glossary([[
copy copyto CrossDeviceCopy identity_with_attr_like_rhs: Copies its input
Reshape reshape: Gives the same elements another shape
reshape_like: Gives the first input the shape of the second
Flatten flatten: Merges all axes but the first
expand_dims: Adds an axis of size 1
squeeze: Drops axes of size 1
atleast_1d atleast_2d atleast_3d: Adds axes of size 1 up to a least rank
transpose: Reorders the axes
SwapAxis: Exchanges two axes
moveaxis: Moves axes to other places
Concat concat concatenate: Joins its inputs along an axis
stack: Joins its inputs along a new axis
hstack column_stack: Joins its inputs side by side
vstack: Joins its inputs one below another
dstack: Joins its inputs along the third axis
SliceChannel split: Divides an axis into parts
hsplit: Divides an array into parts that lie side by side
dsplit: Divides the third axis into parts
slice: Takes a range of each axis
slice_axis: Takes a range of one axis
slice_like: Trims the first input to the sizes of the second
slice_assign: Overwrites a range of each axis
Pad pad: Adds a border
reverse flip: Reverses axes
roll: Shifts elements along axes, round the ends
rot90: Turns a plane by quarter turns
repeat: Repeats each element
tile: Repeats the whole array
broadcast_axis: Stretches chosen axes of size 1
broadcast_to: Stretches axes of size 1 to a given shape
broadcast_like: Stretches the first input to the shape of the second
broadcast: Stretches axes of size 1
depth_to_space: Moves channels into blocks of an image
space_to_depth: Moves blocks of an image into channels
im2col: Lays out each window of an image as a column
col2im: Adds columns back into the windows of an image
diag diagonal extractdiag: Takes a diagonal out of a matrix, or makes a matrix of one
diagflat makediag: Makes a matrix with the given diagonal
extracttrian: Packs a triangle of a matrix into a vector
maketrian: Unpacks a vector into a triangular matrix
tril: Sets all above a diagonal to 0
take: Takes slices by their indices
batch_take pick: Takes one element of each row by its index
gather_nd: Takes elements by indices on several axes
scatter_nd: Puts elements into zeros by indices on several axes
scatter_set_nd: Overwrites elements by indices on several axes
fill_element_0index: Overwrites one element of each row
index_copy: Overwrites rows by their indices
boolean_mask: Keeps the slices that a mask marks
boolean_mask_assign boolean_mask_assign_tensor: Overwrites the elements that a mask marks
delete: Leaves out chosen slices
insert insert_slice insert_tensor: Puts slices in before chosen places
sparse_retain: Keeps chosen rows of a sparse array
one_hot onehot_encode: Turns each index into a vector that marks that place
nonzero: Lists where the elements are not 0
ravel_multi_index: Turns indices on several axes into flat ones
unravel_index: Turns flat indices into those on several axes
index_array indices: Gives each element's own indices
diag_indices_from: Lists the indices of the main diagonal
shape_array: Gives its input's shape
size_array: Gives its input's number of elements
share_memory: Tests whether two arrays overlap in memory
zeros zeros_without_dtype: Makes an array of zeros
ones: Makes an array of ones
full: Makes an array of one number
set_value: Fills an array with one number
reset_arrays: Fills its inputs with zeros
eye identity: Makes a matrix with ones on a diagonal
arange: Counts in equal steps
linspace: Spaces numbers evenly between two ends
logspace: Spaces numbers by equal factors between two ends
blackman: Makes a Blackman window
hamming: Makes a Hamming window
hanning: Makes a Hann window
shuffle: Puts the first axis in a random order
choice: Draws from given items at random
cvcopyMakeBorder: Adds a border to an image
cvimdecode imdecode: Decodes the bytes of an image file
cvimread: Reads an image file
cvimresize resize: Scales an image
adjust_lighting: Shifts an image's colours along their principal components
flip_left_right: Mirrors an image from side to side
flip_top_bottom: Turns an image upside down
normalize: Subtracts a mean from each channel, and divides by a deviation
to_tensor: Turns an image of bytes into floats, with its channels first
brightness: Changes an image's brightness
color_jitter: Changes an image's brightness, contrast, saturation and hue
contrast: Changes an image's contrast
hue: Changes an image's hue
lighting: Shifts an image's colours
saturation: Changes an image's saturation
dgl_adjacency: Turns a matrix of edge ids into an adjacency matrix
dgl_csr_neighbor_uniform_sample: Samples the neighbours of a graph's vertices, all with one chance
dgl_csr_neighbor_non_uniform_sample: Samples the neighbours of a graph's vertices by given chances
dgl_graph_compact: Drops the empty rows and columns of a sampled graph
dgl_subgraph: Gives the part of a graph among chosen vertices
edge_id: Looks up the ids of edges in a sparse matrix
lars: Gives each layer a learning rate by the norms of its weights and gradients
sum_sq: Adds up squares
lamb_update_phase1: Works out the step of the LAMB optimizer
lamb_update_phase2: Applies the step of the LAMB optimizer
]])

local OPTIMIZERS = glossary([[
sgd: gradient descent
sgd_mom: gradient descent with momentum
nag_mom: Nesterov's momentum
adam: Adam
adamw: Adam with decoupled weight decay
sparse_adagrad: AdaGrad, on a sparse gradient
group_adagrad: AdaGrad, with one rate for each row
ftml: FTML
ftrl: FTRL
lamb: LAMB
rmsprop: RMSProp
rmspropalex: centred RMSProp with momentum
signsgd: the signs of the gradient
signum: the signs of the momentum
]])

local DISTRIBUTIONS = glossary([[
uniform uniform_n: a uniform distribution
randint: a uniform distribution of whole numbers
normal normal_n: a normal distribution
exponential: an exponential distribution
gamma: a gamma distribution
poisson: a Poisson distribution
negative_binomial: a negative binomial distribution
generalized_negative_binomial: a negative binomial distribution with a given mean and dispersion
multinomial: a distribution over categories
dirichlet: a Dirichlet distribution
bernoulli: a Bernoulli distribution
gumbel: a Gumbel distribution
logistic: a logistic distribution
pareto: a Pareto distribution
powerd: a power distribution
rayleigh: a Rayleigh distribution
weibull: a Weibull distribution
unique_zipfian: Zipf's distribution, without repeats
]])

---Each has a pattern for a name, and a sentence around that of the name which it captures.
local VARIANTS = {
  { "^contrib_(.*)", "%s" }, { "^linalg_(.*)", "%s" }, { "^image_(.*)", "%s" }, { "^np[ix]?_(.*)", "%s, as NumPy does" },
  { "^sg_mkldnn_(.*)", "%s, fused with its neighbours for MKLDNN" }, { "^quantized_(.*)", "%s, on quantized values" },
  { "^scatter_(.*)", "%s, only where the sparse input has elements" }, { "^elemwise_(.*)", "%s, element by element" },
  { "^broadcast_(.*)", "%s, element by element, and stretches axes of size 1" }, { "^random_(.*)", "%s, at random" },
  { "^preloaded_(.*)", "%s, with the rates as inputs" }, { "^multi_(.*)", "%s, for several arrays at once" },
  { "^mp_(.*)", "%s, with a float32 copy of the weights" }, { "^r(.*_scalar)$", "%s, which is the first operand" },
  { "(.*)_scalar$", "%s, with a scalar" }, { "(.*)_like$", "%s, shaped like its input" }, { "(.*)_v2$", "%s" },
  { "(.*)_v1$", "%s, in an older way" }, { "(.*)_ste$", "%s, and lets the gradient through unchanged" },
}

---Each has a pattern for a name, the meanings of what it captures, and a sentence around that.
local FAMILIES = {
  { "^random_pdf_(.*)", DISTRIBUTIONS, "Gives the density of samples under %s" },
  { "^random_(.*)", DISTRIBUTIONS, "Draws from %s" },
  { "^npi_(.*)", DISTRIBUTIONS, "Draws from %s, as NumPy does" },
  { "^sample_(.*)", DISTRIBUTIONS, "Draws from %s, once for each set of parameters" },
  { "(.*)_update$", OPTIMIZERS, "Updates weights by %s" },
}

---@param name string without the underscores in front
---@return string?
local function meaning_of(name)
  local plain = LAYERS[name] or ARITHMETIC[name] or LAYOUT[name]
  if plain then return plain end
  for _, family in ipairs(FAMILIES) do
    local part = family[2][name:gsub("_like$", ""):match(family[1])]
    if part then return family[3]:format(part) .. (name:find("_like$") and ", shaped like its input" or "") end
  end
  for _, variant in ipairs(VARIANTS) do
    local inner = name:match(variant[1])
    local meaning = inner and meaning_of(inner)
    if meaning then return variant[2]:format(meaning) end
  end
  return nil
end

---@param name string
---@return string?
return function(name)
  local bare = name:match("^_*(.*)")
  if bare:find("backward") then
    return ("Computes the gradient of %s."):format(bare:gsub("backward_+", ""):gsub("_backward$", ""))
  end
  local meaning = meaning_of(bare)
  return meaning and meaning .. "."
end
