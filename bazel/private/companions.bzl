"""Shares out a rule's data among its models, so that a change to one model's file redoes that model alone."""

visibility("private")

def _owner_key(path):
    for suffix in (".data", "_data"):
        if path.endswith(suffix):
            return path[:-len(suffix)]
    if path.endswith(".npz") and ".inputs." in path:
        return path.rpartition(".inputs.")[0] + ".onnx"
    return None

def split_companions(models, data):
    """Sorts data by the model that it is named after.

    Args:
      models: Model files.
      data: Other files. `NAME.onnx.data`, `NAME.onnx_data` and `NAME.inputs*.npz` belong to `NAME.onnx` beside them.

    Returns:
      A dict from each model to its own files, and the list of the files that any model may read.
    """
    by_path = {model.short_path: model for model in models}
    own = {model: [] for model in models}
    shared = []
    for file in data:
        owner = by_path.get(_owner_key(file.short_path))
        (own[owner] if owner else shared).append(file)
    return own, shared
