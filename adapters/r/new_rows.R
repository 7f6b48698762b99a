on_new_rows <- function(name, model, new) get(name, mode = "function")(unserialize(model), new)
