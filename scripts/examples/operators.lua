-- The shortest strategy: a list of the operators that the device runs.
-- An entry is a name, an alias or an @group.
return { supported_ops = { "Convolution", "BatchNorm", "Activation", "@elementwise" } }
