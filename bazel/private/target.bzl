"""One argument, `target`, for what takes two attributes: a built-in name is no label."""

visibility("//bazel/...")

def target_attrs(target):
    """Tells a file from a built-in target, as the CMake function does.

    Args:
      target: None, a built-in name, a label or a string with `.`, `/` or `:` in it, or a `select` of built-in names.

    Returns:
      A dict with `builtin_target` or `target_file`.
    """
    is_path = type(target) == "string" and any([mark in target for mark in (".", "/", ":")])
    return {"target_file" if is_path or type(target) == "Label" else "builtin_target": target}
