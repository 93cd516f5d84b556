"""Messages, the protocols a model may speak, and the models that ship with amphitui."""
