-- No runtime loads a plain graph, so none makes demands on it.
return {}
