# For a model from another library. A message names the key when a file needs it.
model_key: null            # which of a file's models: an update of rbms, or the name of a weight matrix
weight_axes: null          # visible_hidden or hidden_visible; for a Potts model, an order such as values_sites_hidden
hidden_type: null          # the hidden layer of a Julia file that misstates it
